// Stands in for libcuda.so.1, so that the launcher's refusals can be tested without a GPU.

#include <cstdlib>

extern "C" int cuInit(unsigned /*flags*/) {
  return std::getenv("FAKE_DRIVER_HAS_NO_GPU") != nullptr ? 100 : 0;
}

extern "C" int cuGetErrorName(int /*error*/, const char** name) {
  *name = "CUDA_ERROR_NO_DEVICE";
  return 0;
}
