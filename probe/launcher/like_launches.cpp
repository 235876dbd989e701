#include "probe/launcher/like_launches.h"

#include <cstdlib>
#include <map>

namespace bwprobe {
namespace {

constexpr std::size_t kMostLikeLaunches = 1024;
constexpr Time kJitterNs = 1000;

std::vector<std::uint64_t> launches_like(std::uint64_t first, const std::vector<Time>& durations) {
  std::vector<std::uint64_t> like;
  for (std::uint64_t i = first; i < durations.size() && like.size() < kMostLikeLaunches; ++i) {
    if (std::abs(durations[i] - durations[first]) <= durations[first] / 8 + kJitterNs)
      like.push_back(i);
  }
  return like;
}

LaunchKey kind_of(LaunchKey launch) {
  launch.ordinal = 0;
  return launch;
}

}  // namespace

std::vector<std::vector<std::uint64_t>> find_like_launches(const std::vector<LaunchKey>& targets,
                                                           const Capture& capture) {
  std::vector<std::vector<std::uint64_t>> found(targets.size());
  for (const Process& process : capture.processes) {
    std::map<LaunchKey, std::vector<Time>> durations;
    for (const LaunchKey& target : targets) durations[kind_of(target)];
    std::vector<std::vector<Time>*> of_shape;
    for (const KernelShape& shape : process.shapes) {
      const auto kind = durations.find({shape.name, shape.grid, shape.block, 0, shape.in_graph});
      of_shape.push_back(kind == durations.end() ? nullptr : &kind->second);
    }
    for (const KernelRun& run : process.kernels) {
      if (of_shape[run.shape] != nullptr) of_shape[run.shape]->push_back(run.duration);
    }
    for (std::size_t i = 0; i < targets.size(); ++i) {
      auto like = launches_like(targets[i].ordinal, durations[kind_of(targets[i])]);
      if (like.size() > found[i].size()) found[i] = std::move(like);
    }
  }
  return found;
}

}  // namespace bwprobe
