#include "kernels/gallery/families.h"
#include "kernels/gallery/harness/data.cuh"
#include "kernels/gallery/harness/scale_vectors.cuh"
#include "kernels/gallery/harness/timing.h"

namespace bwprobe::gallery {
namespace {

constexpr int kSteps = 20;
constexpr std::size_t kFloats = 128 * kMebibyte / sizeof(float);

template <typename Tag>
void scale_twice(const Arrays& arrays, const Buffer<float>& scratch) {
  launch_scale<Tag>(arrays.in.data(), scratch.data(), kFloats);
  launch_scale<Tag>(scratch.data(), arrays.out.data(), kFloats);
}

struct FreshScratch;
struct ReusedScratch;

// cudaMalloc maps pages and cudaFree waits for the GPU: together they outlast the kernels.
void broken(const Run& run) {
  const Arrays arrays(kFloats);
  const auto step = [&](int) {
    const Buffer<float> scratch(kFloats);
    scale_twice<FreshScratch>(arrays, scratch);
  };
  const double ms = time_on_host(step, kSteps);
  expect_scaled(arrays.out, kFactor * kFactor);
  run.report_time(ms);
}

void fixed(const Run& run) {
  const Arrays arrays(kFloats);
  const Buffer<float> scratch = poisoned<float>(kFloats);
  const double ms = time_on_host([&](int) { scale_twice<ReusedScratch>(arrays, scratch); }, kSteps);
  expect_scaled(arrays.out, kFactor * kFactor);
  run.report_time(ms);
}

}  // namespace

Family alloc_in_loop_family() {
  return {"alloc-in-loop",
          {Size::kLarge},
          {
              {"broken", broken, finding("alloc-in-loop"),
               "Allocates and frees a scratch buffer in every step"},
              {"fixed", fixed, finding("unfused-kernels"),
               "Allocates it once; its two passes could still be one"},
          }};
}

}  // namespace bwprobe::gallery
