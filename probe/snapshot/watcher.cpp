#include "probe/snapshot/watcher.h"

#include "probe/snapshot/before.h"

namespace bwprobe::probe {
namespace {

// An edited kernel may use a table, or a part of one, that the original does not.
constexpr std::uint64_t kLargestSavedWhole = std::uint64_t{4} << 20;

std::uint64_t whole_pages(std::uint64_t bytes) { return (bytes + kPageBytes - 1) / kPageBytes; }

std::vector<Watched> places_of(const std::vector<Buffer>& buffers) {
  std::vector<Watched> places;
  std::uint64_t pages = 0;
  for (const Buffer& buffer : buffers) {
    const Region& region = buffer.region;
    places.push_back(
        {region.address, region.end(), pages * kPageBytes + region.address % kPageBytes});
    pages = whole_pages(places.back().offset + region.size);
  }
  return places;
}

std::uint64_t end_of(const Watched& place) { return place.offset + (place.end - place.start); }

}  // namespace

Watcher::Watcher(std::vector<Buffer> buffers, bool sees_all)
    : buffers_(std::move(buffers)),
      sees_all_(sees_all),
      watched_(places_of(buffers_)),
      pages_(watched_.empty() ? 1 : whole_pages(end_of(watched_.back()))),
      table_(watched_.size() * sizeof(Watched)),
      page_flags_(2 * pages_),
      read_(pages_ * kPageBytes / 8, DeviceMemory::Kind::kManaged),
      written_(pages_ * kPageBytes / 8, DeviceMemory::Kind::kManaged),
      old_(pages_ * kPageBytes, DeviceMemory::Kind::kManaged),
      watch_(sizeof(Watch)) {
  const Watch watch{.buffers = table_.as<Watched>(),
                    .count = static_cast<std::uint32_t>(watched_.size()),
                    .touched_pages = page_flags_.as<std::uint8_t>(),
                    .written_pages = page_flags_.as<std::uint8_t>() + pages_,
                    .read = read_.as<std::uint32_t>(),
                    .written = written_.as<std::uint32_t>(),
                    .old = old_.as<std::uint8_t>()};
  BWPROBE_DRIVER(cuMemcpyHtoD, watch_.at(), &watch, sizeof watch);
  BWPROBE_DRIVER(cuMemcpyHtoD, table_.at(), watched_.data(), watched_.size() * sizeof(Watched));
  BWPROBE_DRIVER(cuMemsetD8, page_flags_.at(), 0, 2 * pages_);
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    const Region& region = buffers_[i].region;
    if (is_assumed_written(buffers_[i]))
      BWPROBE_DRIVER(cuMemcpy, old_.at(watched_[i].offset), region.address, region.size);
  }
  check_driver(cuCtxSynchronize(), "cuCtxSynchronize");
}

bool Watcher::saw_atomics() const {
  Watch watch{};
  BWPROBE_DRIVER(cuMemcpyDtoH, &watch, watch_.at(), sizeof watch);
  return watch.has_atomics != 0;
}

std::vector<Region> Watcher::regions() {
  std::vector<std::uint8_t> flags(2 * pages_);
  BWPROBE_DRIVER(cuMemcpyDtoH, flags.data(), page_flags_.at(), flags.size());
  std::vector<Region> found;
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    const Buffer& buffer = buffers_[i];
    const Watched& place = watched_[i];
    const std::uint64_t first = place.offset / kPageBytes;
    const std::span touched(&flags[first], whole_pages(end_of(place)) - first);
    const std::span written(&flags[pages_ + first], touched.size());
    const bool is_variable = !buffer.region.variable.empty();
    const bool is_used = std::ranges::count(touched, 1) > 0;
    // The driver's own memory, such as a cooperative launch's barrier, is there in a replay too.
    if (char byte = 0; (is_used || buffer.is_pointed_to) &&
                       cuMemcpyDtoH(&byte, place.start, 1) == CUDA_ERROR_INVALID_VALUE)
      continue;
    const bool is_small = buffer.region.size <= kLargestSavedWhole;
    if (is_assumed_written(buffer) || (is_variable && std::ranges::count(written, 1) > 0))
      std::ranges::fill(written, 1);
    if (is_assumed_written(buffer) || (is_variable && (is_small || is_used)) ||
        (is_small && (is_used || buffer.is_pointed_to)))
      std::ranges::fill(touched, 1);
    // With a larger grid, an edit may write more partial results.
    constexpr std::ptrdiff_t kSparePages = kLargestSavedWhole / kPageBytes;
    if (const auto pages = std::ranges::count(written, 1); pages > 0 && pages < kSparePages) {
      const auto spare =
          touched.last(std::find(written.rbegin(), written.rend(), 1) - written.rbegin());
      std::ranges::fill(spare.first(std::min<std::size_t>(spare.size(), kSparePages)), 1);
    }

    const std::uint64_t base = place.start / kPageBytes * kPageBytes;
    for (std::size_t from = 0, to = 0; from < touched.size(); from = to) {
      while (to < touched.size() && touched[to] == touched[from] && written[to] == written[from])
        ++to;
      if (touched[from] == 0) continue;
      Region& region = found.emplace_back(buffer.region);
      region.address = std::max(base + from * kPageBytes, place.start);
      region.size = std::min(base + to * kPageBytes, place.end) - region.address;
      region.use = written[from] != 0 ? RegionUse::kWritten : RegionUse::kRead;
      buffer_of_region_.push_back(i);
    }
  }
  return found;
}

std::vector<AddressRange> Watcher::allocations() const {
  std::vector<AddressRange> found;
  for (const std::size_t buffer : buffer_of_region_) {
    const Region& whole = buffers_[buffer].region;
    if (found.empty() || found.back().address != whole.address)
      found.push_back({whole.address, whole.size});
  }
  return found;
}

void Watcher::write_contents(std::vector<Region>& regions, std::ostream& to) const {
  constexpr std::uint64_t kRoom = kSnapshotPieceBytes + kPageBytes;
  std::vector<char> after(kRoom);
  std::vector<char> before(kRoom);
  std::vector<char> old(kRoom);
  std::vector<std::uint8_t> read(kRoom / 8);
  std::vector<std::uint8_t> written(kRoom / 8);
  // Read directly, managed memory would move to the host a page fault at a time.
  const DeviceMemory staging(kRoom);
  const auto fetch = [&](void* into, CUdeviceptr from, std::uint64_t size) {
    BWPROBE_DRIVER(cuMemcpy, staging.at(), from, size);
    BWPROBE_DRIVER(cuMemcpyDtoH, into, staging.at(), size);
  };
  for (const Piece& piece : pieces_of(regions)) {
    Region& region = regions[piece.region];
    const std::uint64_t address = region.address + piece.offset;
    const std::uint64_t lead = address % kPageBytes;
    if (!piece.is_after) fetch(&after[lead], address, piece.size);
    if (piece.is_after || region.use == RegionUse::kRead) {
      to.write(&after[lead], static_cast<std::streamsize>(piece.size));
      continue;
    }
    const std::size_t buffer = buffer_of_region_[piece.region];
    const std::uint64_t offset =
        watched_[buffer].offset + (address - watched_[buffer].start) - lead;
    const std::uint64_t size = whole_pages(lead + piece.size) * kPageBytes;
    fetch(old.data(), old_.at(offset), size);
    bool is_updated = true;
    if (is_assumed_written(buffers_[buffer])) {
      before = old;
    } else {
      fetch(read.data(), read_.at(offset / 8), size / 8);
      fetch(written.data(), written_.at(offset / 8), size / 8);
      std::copy_n(after.begin(), size, before.begin());
      is_updated = undo_launch({before.data(), size}, {read.data(), written.data(), old.data()});
    }
    if (is_updated) region.use = RegionUse::kUpdated;
    to.write(&before[lead], static_cast<std::streamsize>(piece.size));
  }
}

}  // namespace bwprobe::probe
