#include "analyzers/step/alignment.h"

#include <deque>

#include "analyzers/text/operations.h"

namespace bwprobe {

Roles roles_by(const Process& process, std::span<const Work* const> all,
               const std::function<std::string_view(const Work&)>& name_of) {
  using Key = std::tuple<std::string_view, TransferKind, std::uint32_t, std::uint32_t>;
  std::map<Key, std::uint32_t> numbers;
  Roles roles;
  for (const Work* work : all) {
    Key key;
    auto& [name, kind, line, model_line] = key;
    name = name_of(*work);
    for (const Transfer& transfer : work->transfers(process)) kind = std::max(kind, transfer.kind);
    if (work->call->site != kNoIndex) {
      const Site& site = process.sites[work->call->site];
      line = site.frames.empty() ? 0 : site.frames[0].line;
      model_line = site.model.line;
    }
    roles.push_back(numbers.try_emplace(key, numbers.size()).first->second);
  }
  return roles;
}

Roles roles_of(const SpanIndex& index, std::span<const Work* const> all) {
  std::map<const KernelProfile*, std::string> operations;
  const auto operation_of = [&](const Work& work) -> std::string_view {
    if (work.kernel_count == 0) return "";
    const KernelProfile& kernel = index.profile_of(work.first_kernel);
    if (kernel.library == "cuBLAS" || kernel.library == "cuDNN") return kernel.library;
    const auto [entry, is_new] = operations.try_emplace(&kernel);
    if (is_new) entry->second = operation_name(kernel.signature, !kernel.library.empty());
    return entry->second;
  };
  return roles_by(*index.timeline().process, all, operation_of);
}

std::uint32_t shape_of(const Process& process, const Work& work) {
  return work.kernel_count == 0 ? kNoIndex : work.kernels(process)[0].shape;
}

// Work is paired with the next of its role in the other step, unless that would pass over work
// whose own like comes sooner.
std::vector<std::optional<std::size_t>> align(std::span<const std::uint32_t> step,
                                              std::span<const std::uint32_t> other) {
  using Places = std::map<std::uint32_t, std::deque<std::size_t>>;
  const auto places_in = [](std::span<const std::uint32_t> roles) {
    Places places;
    for (std::size_t place = 0; place < roles.size(); ++place)
      places[roles[place]].push_back(place);
    return places;
  };
  const auto distance_to = [](std::deque<std::size_t>& places, std::size_t from) {
    while (!places.empty() && places.front() < from) places.pop_front();
    return places.empty() ? SIZE_MAX : places.front() - from;
  };
  Places in_step = places_in(step);
  Places in_other = places_in(other);
  std::vector<std::optional<std::size_t>> likes(step.size());
  for (std::size_t here = 0, there = 0; here < step.size() && there < other.size();) {
    if (step[here] == other[there]) {
      likes[here++] = there++;
    } else if (distance_to(in_other[step[here]], there) <=
               distance_to(in_step[other[there]], here)) {
      ++there;
    } else {
      ++here;
    }
  }
  return likes;
}

}  // namespace bwprobe
