#include "probe/edits/memory.h"

#include <atomic>
#include <future>
#include <thread>

namespace bwprobe::replay {
namespace {

constexpr std::uint64_t kAlignment = 256;
constexpr unsigned kMostLoaders = 8;

std::uint64_t room_for(const Region& region) { return (region.size / kAlignment + 2) * kAlignment; }

void copy(CUdeviceptr to, CUdeviceptr from, std::uint64_t size) {
  if (to != 0 && from != 0) BWPROBE_DRIVER(cuMemcpyAsync, to, from, size, nullptr);
}

}  // namespace

std::uint64_t Memory::bytes_of_a_copy(const std::vector<Region>& regions) {
  std::uint64_t bytes = 0;
  for (const Region& region : regions) bytes += room_for(region);
  return bytes;
}

Memory::Memory(const SnapshotReader& file, const std::vector<Span>& mapped, Copies copies)
    : regions_(file.snapshot().launch.regions),
      before_(bytes_of_a_copy(regions_)),
      after_(copies == Copies::kBefore ? 0 : bytes_of_a_copy(regions_)) {
  std::uint64_t next = 0;
  for (const Region& region : regions_) {
    offsets_.push_back(next + region.address % kAlignment);
    next += room_for(region);
  }
  auto region = regions_.begin();
  for (const Span& span : mapped) {
    for (std::uint64_t at = span.start; at < span.end;) {
      while (region != regions_.end() && (region->end() <= at || !region->variable.empty()))
        ++region;
      const std::uint64_t saved =
          region == regions_.end() ? span.end : std::min(region->address, span.end);
      if (saved > at) gaps_.push_back({at, saved - at});
      at = saved == span.end ? saved : region->end();
    }
  }
  load(file, copies);
  for (std::size_t i = 0; copies == Copies::kBeforeAndAfter && i < regions_.size(); ++i) {
    if (regions_[i].use == RegionUse::kRead)
      copy(after_.at(offsets_[i]), before_.at(offsets_[i]), regions_[i].size);
  }
}

void Memory::load(const SnapshotReader& file, Copies copies) const {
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
      const Piece& piece = pieces[i];
      if (piece.is_after && copies == Copies::kBefore) continue;
      file.read_piece(i, staging);
      BWPROBE_DRIVER(cuMemcpyHtoD,
                     (piece.is_after ? after_ : before_).at(offsets_[piece.region] + piece.offset),
                     staging, piece.size);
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
  BWPROBE_DRIVER(cuMemcpyDtoH, bytes.data(), before_.at(offsets_[region]), bytes.size());
  return bytes;
}

CUdeviceptr Memory::live(std::size_t region, const Variables& variables) const {
  if (regions_[region].variable.empty()) return regions_[region].address;
  const auto found = variables.find(region);
  return found == variables.end() || found->second.is_own ? 0 : found->second.address;
}

void Memory::restore(Part part, const Variables& variables) const {
  for (std::size_t i = 0; i < regions_.size(); ++i) {
    if (part == Part::kAll || regions_[i].use == RegionUse::kUpdated)
      copy(live(i, variables), before_.at(offsets_[i]), regions_[i].size);
  }
  if (part == Part::kUpdated) return;
  for (const AddressRange& gap : gaps_)
    BWPROBE_DRIVER(cuMemsetD8Async, gap.address, kFiller, gap.size, nullptr);
}

void Memory::keep_as_after(const Variables& variables) const {
  for (std::size_t i = 0; i < regions_.size(); ++i)
    copy(after_.at(offsets_[i]), live(i, variables), regions_[i].size);
}

}  // namespace bwprobe::replay
