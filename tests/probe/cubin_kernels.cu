// Compiled, never run: guest_test.cpp reads the machine code.

extern "C" __global__ void plain(float* data) { data[threadIdx.x] *= 2; }

extern "C" __global__ void indexed(float* data, int index) {
  float table[32];
#pragma unroll
  for (int i = 0; i < 32; ++i) table[i] = data[i] * data[32 + threadIdx.x];
  for (int i = 0; i < index; ++i) table[i * index % 32] += 1;
  data[threadIdx.x] = table[index];
}
