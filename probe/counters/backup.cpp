#include "probe/counters/backup.h"

#include "probe/counters/stretch.h"

namespace bwprobe::embedded {
std::string_view equalize();
}

namespace bwprobe::probe {
namespace {

constexpr std::uint64_t kBytesForProfiler = 256 << 20;
constexpr std::uint64_t kLongestStretch = 512 << 10;
constexpr std::uint64_t kAlignment = 16;
constexpr unsigned kThreads = 512;

// The bytes that are free, and those in use.
std::pair<std::uint64_t, std::uint64_t> gpu_memory() {
  std::size_t free = 0;
  std::size_t total = 0;
  BWPROBE_DRIVER(cuMemGetInfo, &free, &total);
  return {free, total - free};
}

bool has_room_for(std::uint64_t bytes) { return bytes + kBytesForProfiler <= gpu_memory().first; }

}  // namespace

bool has_room_for_cuptis_backup() { return has_room_for(gpu_memory().second); }

bool Backup::save(const replayer::Memory& memory, const replayer::LoadedKernel& kernel) {
  std::vector<Span> spans;
  for (const auto& [name, address, size] : kernel.variables())
    spans.push_back({address, address + size});
  for (const auto& [address, allocation] : memory.allocations())
    spans.push_back({memory.here(address), memory.here(address) + allocation.size});
  std::vector<Stretch> stretches;
  std::uint64_t total = 0;
  for (const Span& span : spans) {
    for (std::uint64_t at = span.start; at < span.end; at += kLongestStretch) {
      stretches.push_back({at, total, std::min(kLongestStretch, span.end - at)});
      total += (stretches.back().size + kAlignment - 1) / kAlignment * kAlignment;
    }
  }
  if (!bytes_ || total > capacity_) {
    bytes_.reset();
    if (!has_room_for(total)) return false;
    bytes_.emplace(capacity_ = total);
  }
  count_ = static_cast<unsigned>(stretches.size());
  const std::size_t size = stretches.size() * sizeof(Stretch);
  BWPROBE_DRIVER(cuMemcpyHtoD, stretches_.emplace(size).at(), stretches.data(), size);
  equalize(true);
  return true;
}

void Backup::make_room_for(std::uint64_t bytes) {
  if (bytes_ && !has_room_for(bytes)) bytes_.reset();
}

void Backup::equalize(bool saves) {
  if (count_ == 0 || !bytes_ || !stretches_) return;
  if (function_ == nullptr) {
    CUmodule module = nullptr;
    BWPROBE_DRIVER(cuModuleLoadData, &module, embedded::equalize().data());
    BWPROBE_DRIVER(cuModuleGetFunction, &function_, module, "bwprobe_equalize");
  }
  CUdeviceptr stretches = stretches_->at();
  CUdeviceptr backup = bytes_->at();
  std::array<void*, 3> arguments = {&stretches, &backup, &saves};
  BWPROBE_DRIVER(cuLaunchKernel, function_, count_, 1, 1, kThreads, 1, 1, 0, nullptr,
                 arguments.data(), nullptr);
  BWPROBE_DRIVER(cuStreamSynchronize, nullptr);
}

}  // namespace bwprobe::probe
