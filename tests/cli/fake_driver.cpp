// Stands in for libcuda.so.1, so that the launcher's refusals can be tested without a GPU.

#include <dlfcn.h>

#include <cstdlib>

extern "C" int cuDriverGetVersion(int* version) {
  *version = std::getenv("FAKE_DRIVER_IS_OLD") != nullptr ? 12020 : 13000;
  return 0;
}

extern "C" int cuInit(unsigned /*flags*/) {
  const char* tool = std::getenv("CUDA_INJECTION64_PATH");
  if (tool != nullptr && std::getenv("FAKE_DRIVER_IS_OLD") != nullptr)
    reinterpret_cast<int (*)()>(dlsym(dlopen(tool, RTLD_NOW), "InitializeInjection"))();
  return std::getenv("FAKE_DRIVER_HAS_NO_GPU") != nullptr ? 100 : 0;
}

extern "C" int cuGetErrorName(int /*error*/, const char** name) {
  *name = "CUDA_ERROR_NO_DEVICE";
  return 0;
}
