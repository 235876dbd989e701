// Each thread counts through its own column of bytes. With 16 columns each, too few threads would
// be left; the twin keeps the threads, and has several loads in flight.
#include "fill.h"

constexpr int kMarkers = 400'000, kPeople = 1000;

template <int kAtOnce>
__global__ void count_carriers(const unsigned char* genes, int* carriers, int people) {
  const int marker = blockIdx.x * blockDim.x + threadIdx.x;
  if (marker >= kMarkers) return;
  int count = 0;
#pragma unroll kAtOnce
  for (int person = 0; person < people; ++person) count += genes[person * kMarkers + marker] > 1;
  carriers[marker] = count;
}

int main(int argc, char** argv) {
  const unsigned char* genes = on_gpu<unsigned char>(size_t{kMarkers} * kPeople);
  int* carriers = on_gpu<int>(kMarkers);
  const auto kernel = is_good(argc, argv) ? count_carriers<4> : count_carriers<1>;
  report([&] { kernel<<<kMarkers / 256 + 1, 256>>>(genes, carriers, kPeople); });
}
