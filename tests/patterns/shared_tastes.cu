// A sum is kept in global memory, but the time goes on loads a row apart. The twin keeps the sum
// where it is, and lets y pick the row.
#include "fill.h"

constexpr int kPeople = 1024, kFilms = 1024;

template <bool kIsSwapped>
__global__ void compare(const float* ratings, const float* by_film, float* likeness) {
  const int person = blockIdx.x * 32 + (kIsSwapped ? threadIdx.y : threadIdx.x);
  const int other = blockIdx.y * 32 + (kIsSwapped ? threadIdx.x : threadIdx.y);
  float& sum = likeness[(blockIdx.y * 32 + threadIdx.y) * kPeople + blockIdx.x * 32 + threadIdx.x];
  for (int film = 0; film < kFilms; ++film)
    sum += ratings[person * kFilms + film] * by_film[film * kPeople + other];
}

int main(int argc, char** argv) {
  const float* ratings = hashed<float>(kPeople * kFilms);
  const float* by_film = hashed<float>(kPeople * kFilms);
  float* likeness = hashed<float>(kPeople * kPeople);
  const auto kernel = is_good(argc, argv) ? compare<true> : compare<false>;
  const dim3 grid(kPeople / 32, kPeople / 32);
  report([&] { kernel<<<grid, dim3(32, 32)>>>(ratings, by_film, likeness); });
}
