// A thread's list of its nearest has a length that is known only at run time. The compiler unrolls
// the insertion, so each access has one address, and few lanes take part. The twin fixes the
// length.
#include "fill.h"

constexpr int kPlaces = 1 << 16, kShops = 4096, kMostKept = 64, kKept = 16;

template <bool kIsFixed>
__global__ void nearest(const float2* places, const float2* shops, float* distances, int wanted) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const int kept = kIsFixed ? kKept : min(wanted, kMostKept);
  const float2 place = places[i];
  float best[kIsFixed ? kKept : kMostKept];
  for (int k = 0; k < kept; ++k) best[k] = 1e9f;
  for (int s = 0; s < kShops; ++s) {
    const float x = place.x - shops[s].x, y = place.y - shops[s].y, distance = x * x + y * y;
    if (distance >= best[kept - 1]) continue;
    best[kept - 1] = distance;
    for (int k = kept - 1; k > 0 && (kIsFixed || best[k] < best[k - 1]); --k) {
      const float nearer = fminf(best[k], best[k - 1]);
      best[k] = fmaxf(best[k], best[k - 1]);
      best[k - 1] = nearer;
    }
  }
  float sum = 0;
  for (int k = 0; k < kept; ++k) sum += best[k];
  distances[i] = sum;
}

int main(int argc, char** argv) {
  const auto* places = reinterpret_cast<float2*>(hashed<float>(2 * (kPlaces + kShops)));
  float* distances = hashed<float>(kPlaces);
  const auto kernel = is_good(argc, argv) ? nearest<true> : nearest<false>;
  report([&] { kernel<<<kPlaces / 256, 256>>>(places, places + kPlaces, distances, kKept); });
}
