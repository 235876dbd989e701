#include <cmath>

#include "kernels/gallery/families.h"
#include "kernels/gallery/harness/data.cuh"
#include "kernels/gallery/harness/scale_vectors.cuh"
#include "kernels/gallery/harness/timing.h"

namespace bwprobe::gallery {
namespace {

constexpr int kSteps = 10;
constexpr std::size_t kFloats = 128 * kMebibyte / sizeof(float);

void expect_stepped(const Buffer<float>& state) {
  constexpr int kStepsWithWarmUp = kSteps + 1;
  expect_scaled(state, static_cast<float>(std::pow(double{kFactor}, kStepsWithWarmUp)));
}

Buffer<float, Memory::kPinned> host_mirror() {
  const Range range(Phase::kSetUp);
  return Buffer<float, Memory::kPinned>(kFloats);
}

struct ViaHost;
struct StaysOnGpu;

// The bus is dozens of times slower than the GPU's memory, so the copies take nearly all the time.
void broken(const Run& run) {
  const Buffer<float> state = random_floats(kFloats);
  const auto mirror = host_mirror();
  const auto step = [&](int) {
    launch_scale<ViaHost>(state.data(), state.data(), kFloats);
    check(cudaMemcpy(mirror.data(), state.data(), state.bytes(), cudaMemcpyDeviceToHost));
    check(cudaMemcpy(state.data(), mirror.data(), state.bytes(), cudaMemcpyHostToDevice));
  };
  const double ms = time_on_host(step, kSteps);
  expect_stepped(state);
  run.report_time(ms);
}

// Device memory keeps its contents between launches.
void fixed(const Run& run) {
  const Buffer<float> state = random_floats(kFloats);
  const auto step = [&](int) { launch_scale<StaysOnGpu>(state.data(), state.data(), kFloats); };
  const double ms = time_on_host(step, kSteps);
  expect_stepped(state);
  run.report_time(ms);
}

}  // namespace

Family round_trip_family() {
  return {"round-trip",
          {Size::kLarge},
          {
              {"broken", broken, finding("transfer-bound"),
               "Copies the state to the host and straight back after every step"},
              {"fixed", fixed, kFinalFix, "Leaves the state on the GPU"},
          }};
}

}  // namespace bwprobe::gallery
