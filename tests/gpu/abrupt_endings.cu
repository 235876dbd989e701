// Reads a stride from its input, runs a strided copy, and ends as its argument says.
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>

__global__ void pick(const float* in, float* out, size_t stride) {
  const size_t i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = in[i * stride];
}

int main(int argc, char** argv) {
  const size_t count = 1 << 23;
  size_t stride = 0;
  float *in, *out;
  if (std::scanf("%zu", &stride) != 1 || cudaMalloc(&in, count * stride * sizeof(float)) ||
      cudaMalloc(&out, count * sizeof(float))) {
    return 9;
  }
  for (int i = 0; i < 4; ++i) pick<<<count / 256, 256>>>(in, out, stride);
  std::printf("launched\n");

  const std::string ending = argc > 1 ? argv[1] : "";
  if (ending == "abort") std::abort();
  if (ending == "_exit") _exit(0);
  if (ending == "fail") return 1;
  if (ending == "kill" || ending == "hang") sleep(ending == "kill" ? 1 : 1000);
  if (ending == "kill") raise(SIGKILL);
}
