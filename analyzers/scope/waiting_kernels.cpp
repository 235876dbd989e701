#include "analyzers/scope/waiting_kernels.h"

namespace bwprobe {
namespace {

// How soon a spinning kernel ends once what it waits for has happened.
constexpr Time kReaction = 30'000;
constexpr Time kTogether = 3000;
constexpr std::size_t kLookAhead = 16;
constexpr double kNearlyAlways = 0.8;

// A wait for another process leaves no trace in this one's timeline.
bool communicates(const KernelProfile& kernel) {
  const std::string& name = kernel.shape().name;
  return kernel.library == "NCCL" || name.find("nccl") != std::string::npos ||
         name.find("nvshmem") != std::string::npos;
}

// The work that was issued while this was under way.
std::span<const Work> issued_during(const std::vector<Work>& work, std::size_t i) {
  std::size_t end = i + 1;
  while (end < work.size() && end <= i + kLookAhead && work[end].call->start < work[i].gpu_end)
    ++end;
  return std::span(work).subspan(i + 1, end - i - 1);
}

bool ends_right_after(const Work& waiting, const Work& other) {
  const Time from = waiting.gpu_end - kReaction;
  // In one stream, the next kernel may only start up beside the end of the one before.
  return other.ran() && other.call->stream != waiting.call->stream &&
         other.gpu_start < waiting.gpu_end &&
         (other.gpu_start >= from ||
          (other.gpu_end >= from && other.gpu_end <= waiting.gpu_end + kTogether));
}

}  // namespace

std::set<const KernelProfile*> kernels_that_need_company(const SpanIndex& index) {
  const Timeline& timeline = index.timeline();
  const auto kernel_of = [&](const Work& work) {
    return work.call->kind == CallKind::kLaunch && work.kernel_count > 0
               ? &index.profile_of(work.first_kernel)
               : nullptr;
  };
  struct Suspicion {
    std::uint64_t launches = 0;
    std::set<const KernelProfile*> company;
  };
  std::map<const KernelProfile*, Suspicion> suspects;
  for (std::size_t i = 0; i < timeline.work.size() && timeline.process->streams.size() > 1; ++i) {
    const Work& work = timeline.work[i];
    const KernelProfile* kernel = kernel_of(work);
    // To wait for another kernel, it has to leave it room.
    if (kernel == nullptr || kernel->occupancy.waves >= 1) continue;
    // Whatever runs beside a shorter one does so near its end.
    if (work.gpu_end - work.gpu_start < 2 * kReaction) continue;
    const std::span<const Work> later = issued_during(timeline.work, i);
    if (std::ranges::none_of(later, [&](const Work& w) { return ends_right_after(work, w); }))
      continue;
    Suspicion& suspicion = suspects[kernel];
    ++suspicion.launches;
    for (const Work& other : later) {
      if (other.gpu_start < work.gpu_end) suspicion.company.insert(kernel_of(other));
    }
  }

  std::set<const KernelProfile*> found;
  for (const auto& [kernel, suspicion] : suspects) {
    if (static_cast<double>(suspicion.launches) <
        kNearlyAlways * static_cast<double>(kernel->group->launches))
      continue;
    found.insert(kernel);
    found.insert(suspicion.company.begin(), suspicion.company.end());
  }
  for (const KernelProfile& kernel : index.profiles()) {
    if (communicates(kernel)) found.insert(&kernel);
  }
  return found;
}

}  // namespace bwprobe
