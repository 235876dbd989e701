#include "analyzers/scope/launch_shapes.h"

namespace bwprobe {
namespace {

constexpr double kSameWork = 1.05;
constexpr std::size_t kFewestInSweep = 3;
constexpr std::size_t kMostBlocksTried = 32;

// Blocks of nearly one size follow the work, and are not tried against one another.
bool is_sweep(const std::set<Dim3>& blocks) {
  const auto [least, most] = std::ranges::minmax(blocks, {}, &Dim3::count);
  return blocks.size() >= kFewestInSweep &&
         (most.count() == least.count() || most.count() >= 2 * least.count());
}

}  // namespace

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

const KernelProfile* best_of_sweep(const std::vector<const KernelProfile*>& shapes) {
  const KernelProfile* best = shapes[0];
  std::set<Dim3> blocks;
  for (const KernelProfile* shape : shapes) {
    const auto [fewer, more] = std::minmax({shape->threads(), shapes[0]->threads()});
    if (more > kSameWork * fewer) continue;
    blocks.insert(shape->shape().block);
    if (shape->time < best->time) best = shape;
  }
  return is_sweep(blocks) ? best : nullptr;
}

void total_kernels(Scope& scope) {
  // A library has one template for many operations.
  const auto name_of = [](const KernelProfile* shape) {
    return shape->library.empty() ? bare_name(shape->name) : shape->signature;
  };
  std::map<std::string, WholeKernel> by_name;
  for (const KernelProfile* shape : scope.kernels) {
    WholeKernel& whole = by_name[name_of(shape)];
    whole.launches += shape->group->launches;
    whole.share += scope.own_share_of(*shape);
  }
  for (const KernelProfile* shape : scope.kernels) scope.wholes[shape] = by_name[name_of(shape)];
}

void find_sweeps(Scope& scope) {
  const auto bytes = [](const KernelProfile* shape) { return shape->traffic->useful.total(); };
  std::map<std::pair<std::string_view, std::string_view>, std::vector<const KernelProfile*>>
      sampled;
  for (const KernelProfile* shape : scope.kernels) {
    if (shape->traffic)
      sampled[{shape->shape().name, shape->timeline->ranges[shape->group->range].path}].push_back(
          shape);
  }
  for (auto& [kernel, shapes] : sampled) {
    std::ranges::stable_sort(shapes, {}, bytes);
    for (auto first = shapes.begin(); first != shapes.end();) {
      const std::span alike(first, std::ranges::upper_bound(first, shapes.end(),
                                                            kSameWork * bytes(*first), {}, bytes));
      first += std::ssize(alike);
      const auto [fastest, slowest] = std::ranges::minmax(alike, {}, &KernelProfile::time);
      Sweep sweep{fastest, slowest};
      std::set<Dim3> blocks;
      for (const KernelProfile* shape : alike) {
        blocks.insert(shape->shape().block);
        sweep.time += static_cast<double>(shape->group->total);
      }
      if (!is_sweep(blocks)) continue;
      for (const KernelProfile* shape : alike) scope.sweeps[shape] = sweep;
    }
  }
}

void match_unsampled_shapes(Scope& scope) {
  for (const std::vector<const KernelProfile*>& shapes : shapes_by_kernel(scope)) {
    // Another block is another arrangement of the threads, and so of their accesses; unless there
    // are so many that they follow the work.
    std::set<Dim3> blocks;
    for (const KernelProfile* shape : shapes) blocks.insert(shape->shape().block);
    const auto kind_of = [&](const KernelProfile* shape) {
      return blocks.size() > kMostBlocksTried ? Dim3() : shape->shape().block;
    };
    std::map<Dim3, std::map<double, const KernelProfile*>> sampled;
    for (const KernelProfile* shape : shapes) {
      if (shape->traffic) sampled[kind_of(shape)].try_emplace(shape->threads(), shape);
    }
    for (const KernelProfile* shape : shapes) {
      const auto alike = sampled.find(kind_of(shape));
      if (shape->traffic || shape->group->has_sample_of_other_work || alike == sampled.end())
        continue;
      auto nearest = alike->second.lower_bound(shape->threads());
      if (nearest == alike->second.end()) --nearest;
      scope.time_of_like_shapes[nearest->second] += static_cast<double>(shape->group->total);
      scope.stood_for[shape] = nearest->second;
    }
  }
}

}  // namespace bwprobe
