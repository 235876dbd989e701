#include "analyzers/scope/launch_shapes.h"

namespace bwprobe {

std::vector<std::vector<const KernelProfile*>> shapes_by_kernel(const Scope& scope) {
  std::vector<std::vector<const KernelProfile*>> kernels;
  std::map<std::string_view, std::size_t> index_of;
  for (const KernelProfile* shape : scope.kernels) {
    const auto [entry, is_new] = index_of.try_emplace(shape->shape().name, kernels.size());
    if (is_new) kernels.emplace_back();
    kernels[entry->second].push_back(shape);
  }
  return kernels;
}

const KernelProfile* typical_shape(std::vector<const KernelProfile*> shapes) {
  std::ranges::stable_sort(shapes, {}, &KernelProfile::threads);
  double rest = 0;
  for (const KernelProfile* shape : shapes) rest += static_cast<double>(shape->group->total) / 2;
  return *std::find_if(shapes.begin(), shapes.end() - 1, [&](const KernelProfile* shape) {
    return (rest -= static_cast<double>(shape->group->total)) <= 0;
  });
}

const KernelProfile* better_block_size(const Scope& scope, const KernelProfile& kernel) {
  constexpr double kSameBytes = 0.05;
  constexpr std::size_t kFewestInSweep = 3;
  const double bytes = kernel.traffic->useful.total();
  const KernelProfile* best = &kernel;
  std::set<Dim3> blocks;
  for (const KernelProfile* other : scope.kernels) {
    if (!other->traffic || other->group->range != kernel.group->range ||
        std::abs(other->traffic->useful.total() - bytes) > kSameBytes * bytes ||
        other->shape().name != kernel.shape().name) {
      continue;
    }
    blocks.insert(other->shape().block);
    if (other->time < best->time) best = other;
  }
  return blocks.size() >= kFewestInSweep && kernel.time >= kWorthwhile * best->time ? best
                                                                                    : nullptr;
}

void match_unsampled_shapes(Scope& scope) {
  for (const std::vector<const KernelProfile*>& shapes : shapes_by_kernel(scope)) {
    // Another block is another arrangement of the threads, and so of their accesses.
    std::map<Dim3, std::map<double, const KernelProfile*>> sampled;
    for (const KernelProfile* shape : shapes) {
      if (shape->traffic) sampled[shape->shape().block].try_emplace(shape->threads(), shape);
    }
    for (const KernelProfile* shape : shapes) {
      const auto alike = sampled.find(shape->shape().block);
      if (shape->traffic || shape->group->has_sample_of_other_work || alike == sampled.end())
        continue;
      auto nearest = alike->second.lower_bound(shape->threads());
      if (nearest == alike->second.end()) --nearest;
      scope.time_of_like_shapes[nearest->second] += static_cast<double>(shape->group->total);
      scope.stood_for.insert(shape);
    }
  }
}

}  // namespace bwprobe
