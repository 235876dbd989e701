// One thread adds up a ledger, and stores the balance after each entry. The twin scans it.
#include <cub/device/device_scan.cuh>

#include "fill.h"

constexpr int kEntries = 1 << 18;

__global__ void add_up(const float* entries, float* balances) {
  float balance = 0;
  for (int i = 0; i < kEntries; ++i) balances[i] = balance += entries[i];
}

int main(int argc, char** argv) {
  const float* entries = hashed<float>(kEntries);
  float* balances = hashed<float>(kEntries);
  size_t bytes = kEntries;
  void* scratch = hashed<float>(bytes);
  report([&] {
    if (is_good(argc, argv)) {
      cub::DeviceScan::InclusiveSum(scratch, bytes, entries, balances, kEntries);
    } else {
      add_up<<<1, 1>>>(entries, balances);
    }
  });
}
