#include "probe/edits/memory.h"

#include <atomic>
#include <future>
#include <thread>
#include <utility>

namespace bwprobe::replay {
namespace {

// A copy has its original's place in a unit of this, as comparing and fast copying need.
constexpr std::uint64_t kAlignment = 256;
constexpr unsigned kMostLoaders = 8;

std::uint64_t room_for(const Region& region) { return (region.size / kAlignment + 2) * kAlignment; }

// A variable is compared in a copy, as each module has its own.
std::uint64_t bytes_of_copies(const std::vector<Region>& regions) {
  std::uint64_t bytes = 0;
  for (const Region& region : regions) {
    bytes += room_for(region) *
             (1 + (region.use == RegionUse::kRead ? 0 : 1) + (region.variable.empty() ? 0 : 1));
  }
  return bytes;
}

void copy(CUdeviceptr to, CUdeviceptr from, std::uint64_t size) {
  BWPROBE_DRIVER(cuMemcpyAsync, to, from, size, nullptr);
}

}  // namespace

std::uint64_t Memory::bytes_needed(const std::vector<Region>& regions,
                                   const std::vector<Span>& mapped) {
  std::uint64_t bytes = bytes_of_copies(regions);
  for (const Span& span : mapped) bytes += span.on_host ? 0 : span.size();
  return bytes;
}

Memory::Memory(const SnapshotReader& file, const std::vector<Span>& mapped)
    : regions_(file.snapshot().launch.regions) {
  CUdeviceptr next = copies_.emplace(bytes_of_copies(regions_)).at();
  for (const Region& region : regions_) {
    const auto new_copy = [&] {
      return std::exchange(next, next + room_for(region)) + region.address % kAlignment;
    };
    stretches_.push_back({region.address, region.size,
                          region.variable.empty() ? region.address : new_copy(), new_copy(),
                          region.use == RegionUse::kRead ? 0 : new_copy()});
  }
  auto region = regions_.begin();
  for (const Span& span : mapped) {
    for (std::uint64_t at = span.start; at < span.end;) {
      while (region != regions_.end() && (region->end() <= at || !region->variable.empty()))
        ++region;
      const std::uint64_t saved =
          region == regions_.end() ? span.end : std::min(region->address, span.end);
      if (saved > at) stretches_.push_back({at, saved - at, at});
      at = saved == span.end ? saved : region->end();
    }
  }
  load(file);
}

void Memory::load(const SnapshotReader& file) const {
  CUcontext context = nullptr;
  BWPROBE_DRIVER(cuCtxGetCurrent, &context);
  const std::vector<Piece>& pieces = file.pieces();
  const std::size_t count = std::min<std::size_t>(
      pieces.size(), std::clamp(std::thread::hardware_concurrency(), 1U, kMostLoaders));
  if (count == 0) return;
  void* pinned = nullptr;
  BWPROBE_DRIVER(cuMemAllocHost, &pinned, count * kSnapshotPieceBytes);
  std::atomic<std::size_t> next = 0;
  const auto load_pieces = [&](char* staging) {
    BWPROBE_DRIVER(cuCtxSetCurrent, context);
    for (std::size_t i = 0; (i = next++) < pieces.size();) {
      const Stretch& stretch = stretches_[pieces[i].region];
      file.read_piece(i, staging);
      BWPROBE_DRIVER(cuMemcpyHtoD,
                     (pieces[i].is_after ? stretch.after : stretch.before) + pieces[i].offset,
                     staging, pieces[i].size);
    }
  };
  std::vector<std::future<void>> loaders;
  for (std::size_t i = 0; i < count; ++i) {
    loaders.push_back(std::async(std::launch::async, load_pieces,
                                 static_cast<char*>(pinned) + i * kSnapshotPieceBytes));
  }
  for (std::future<void>& loader : loaders) loader.get();
}

std::string Memory::contents_before(std::size_t region) const {
  std::string bytes(regions_[region].size, 0);
  BWPROBE_DRIVER(cuMemcpyDtoH, bytes.data(), stretches_[region].before, bytes.size());
  return bytes;
}

void Memory::restore(Part part, const Variables& variables) const {
  for (std::size_t i = 0; i < stretches_.size(); ++i) {
    const Stretch& stretch = stretches_[i];
    if (part == Part::kUpdated && (i >= regions_.size() || regions_[i].use != RegionUse::kUpdated))
      continue;
    if (stretch.before == 0) {
      BWPROBE_DRIVER(cuMemsetD8Async, stretch.live, kFiller, stretch.size, nullptr);
    } else {
      const auto own = variables.find(i);
      copy(own == variables.end() ? stretch.live : own->second, stretch.before, stretch.size);
    }
  }
}

Compared Memory::compare(const Variables& variables, const Tolerance& tolerance) const {
  for (const auto& [region, address] : variables)
    copy(stretches_[region].live, address, stretches_[region].size);
  return replay::compare(stretches_, tolerance);
}

}  // namespace bwprobe::replay
