#include "capture/snapshot_file.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include <cerrno>
#include <deque>
#include <future>
#include <thread>

#include "capture/encoding.h"

namespace bwprobe {
namespace {

constexpr std::string_view kSnapshotMagic = "BWPSNAP\n";
constexpr std::uint64_t kMostDescriptionBytes = std::uint64_t{256} << 20;
constexpr std::uint64_t kMostRegionBytes = std::uint64_t{1} << 40;
constexpr std::uint64_t kHighestAddress = std::uint64_t{1} << 57;
constexpr const char* kCutShort = "is cut short; copy or save it again";

// A length, and a zstd frame with a checksum.
std::string framed(std::string_view plain) {
  // Most numbers do not compress, and this level unpacks them at the speed of a copy.
  constexpr int kLevel = -1;
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                     ZSTD_freeCCtx);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, kLevel);
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  std::uint32_t size = 0;
  std::string frame(sizeof size + ZSTD_compressBound(plain.size()), 0);
  const std::size_t result = ZSTD_compress2(context.get(), &frame[sizeof size],
                                            frame.size() - sizeof size, plain.data(), plain.size());
  if (ZSTD_isError(result) != 0) throw InputError(ZSTD_getErrorName(result));
  size = static_cast<std::uint32_t>(result);
  std::memcpy(frame.data(), &size, sizeof size);
  frame.resize(sizeof size + size);
  return frame;
}

// Null if there is none.
const char* flaw_in(const Snapshot& snapshot) {
  const SavedLaunch& launch = snapshot.launch;
  if (launch.kernel.empty() || launch.cubin.empty()) return "it has no kernel";
  if (launch.shape.grid.count() == 0 || launch.shape.block.count() == 0)
    return "its launch has no threads";
  if (snapshot.program.time <= 0 || snapshot.program.step_time < 0) return "a time is not positive";
  std::uint64_t end = 0;
  std::uint64_t bytes = 0;
  for (const Region& region : launch.regions) {
    if (region.size == 0 || region.size > kMostRegionBytes ||
        (bytes += region.size) > kMostRegionBytes || region.address > kHighestAddress)
      return "its memory is beyond any GPU's";
    if (region.address < end || region.use > RegionUse::kUpdated) return "its regions are invalid";
    end = region.end();
  }
  end = 0;
  for (const AddressRange& one : launch.allocations) {
    if (one.address < end || one.address > kHighestAddress || one.size > kHighestAddress)
      return "its allocations are invalid";
    end = one.end();
  }
  return nullptr;
}

}  // namespace

void write_snapshot(const Snapshot& snapshot, const std::filesystem::path& contents,
                    OutputFile& file, const std::function<void(double)>& on_progress) {
  file.write(kSnapshotMagic);
  file.write({reinterpret_cast<const char*>(&kSnapshotVersion), sizeof kSnapshotVersion});
  file.write(framed(encoding::packed(snapshot)));

  const File source(std::fopen(contents.c_str(), "rbe"), std::fclose);
  const std::vector<Piece> pieces = pieces_of(snapshot.launch.regions);
  const std::size_t at_once = std::clamp(std::thread::hardware_concurrency(), 1U, 16U);
  std::deque<std::future<std::string>> packing;
  for (std::size_t read = 0, written = 0; written < pieces.size();) {
    for (; read < pieces.size() && packing.size() < at_once; ++read) {
      std::string plain(pieces[read].size, 0);
      if (!source || std::fread(plain.data(), 1, plain.size(), source.get()) != plain.size())
        throw InputError(fmt::format("cannot read all of {}", contents.string()));
      packing.push_back(
          std::async(std::launch::async, [bytes = std::move(plain)] { return framed(bytes); }));
    }
    file.write(packing.front().get());
    packing.pop_front();
    ++written;
    if (on_progress) on_progress(static_cast<double>(written) / static_cast<double>(pieces.size()));
  }
}

SnapshotReader::SnapshotReader(std::filesystem::path path)
    : path_(std::move(path)), file_(nullptr, std::fclose) {
  struct stat status {};
  if (stat(path_.c_str(), &status) == 0 && !S_ISREG(status.st_mode))
    refuse("is not a regular file, which a snapshot must be");
  file_.reset(std::fopen(path_.c_str(), "rbe"));
  if (!file_)
    throw InputError(fmt::format("cannot read {}: {}", path_.string(), std::strerror(errno)));
  file_size_ = status.st_size;
  check_magic();
  std::uint64_t offset = kSnapshotMagic.size() + sizeof kSnapshotVersion;
  read_description(next_frame(offset));
  pieces_ = pieces_of(snapshot_.launch.regions);
  while (frames_.size() < pieces_.size()) frames_.push_back(next_frame(offset));
  if (offset != file_size_) refuse("is damaged (it goes on after its end)");
}

void SnapshotReader::refuse(const std::string& reason) const {
  throw InputError(fmt::format("{} {}", path_.string(), reason));
}

std::string SnapshotReader::bytes_at(std::uint64_t offset, std::uint64_t size) const {
  if (offset + size > file_size_) refuse(kCutShort);
  std::string bytes(size, 0);
  if (pread(fileno(file_.get()), bytes.data(), size, static_cast<off_t>(offset)) !=
      std::ssize(bytes))
    throw InputError(fmt::format("cannot read {}: {}", path_.string(), std::strerror(errno)));
  return bytes;
}

SnapshotReader::Frame SnapshotReader::next_frame(std::uint64_t& offset) const {
  Frame frame{offset + sizeof frame.size, 0};
  std::memcpy(&frame.size, bytes_at(offset, sizeof frame.size).data(), sizeof frame.size);
  if (frame.size == 0 || frame.size > ZSTD_compressBound(kMostDescriptionBytes))
    refuse("is damaged (a part has an impossible length)");
  offset = frame.offset + frame.size;
  if (offset > file_size_) refuse(kCutShort);
  return frame;
}

void SnapshotReader::check_magic() const {
  if (file_size_ == 0) refuse("is empty, not a bwprobe snapshot");
  const std::string start = bytes_at(0, std::min<std::uint64_t>(file_size_, kSnapshotMagic.size()));
  if (start == "BWPROBE\n") refuse("is a capture; `bwprobe snapshot` saves a launch to replay");
  if (start == "BWPSNAP\r") refuse("had its line endings converted; copy it as a binary file");
  if (!kSnapshotMagic.starts_with(start)) refuse("is not a bwprobe snapshot");
  std::uint32_t version = 0;
  std::memcpy(&version, bytes_at(kSnapshotMagic.size(), sizeof version).data(), sizeof version);
  if (version == 0) refuse("is damaged (it has no format)");
  if (version > kSnapshotVersion) {
    refuse(fmt::format("has snapshot format {}, and this bwprobe reads up to {}: update bwprobe",
                       version, kSnapshotVersion));
  }
}

void SnapshotReader::read_description(const Frame& frame) {
  const std::string packed = bytes_at(frame.offset, frame.size);
  try {
    // A small file must not take gigabytes.
    encoding::Allowance allowance{(std::uint64_t{64} << 20) +
                                  encoding::kMemoryPerPackedByte * packed.size()};
    const std::uint64_t size = ZSTD_getFrameContentSize(packed.data(), packed.size());
    if (size > kMostDescriptionBytes) throw InputError("its description has no valid size");
    allowance.spend(size);
    std::string plain(size, 0);
    const std::size_t result = ZSTD_decompress(plain.data(), size, packed.data(), packed.size());
    if (ZSTD_isError(result) != 0) throw InputError(ZSTD_getErrorName(result));
    std::string_view rest = plain;
    encoding::get(rest, snapshot_, allowance);
    if (const char* flaw = flaw_in(snapshot_)) throw InputError(flaw);
  } catch (const InputError& error) {
    refuse(fmt::format("is damaged ({})", error.what()));
  }
}

void SnapshotReader::read_piece(std::size_t index, char* into) const {
  const std::string packed = bytes_at(frames_[index].offset, frames_[index].size);
  const std::size_t size = ZSTD_decompress(into, pieces_[index].size, packed.data(), packed.size());
  if (size != pieces_[index].size) {
    refuse(fmt::format("is damaged ({})",
                       ZSTD_isError(size) != 0 ? ZSTD_getErrorName(size) : "a part is too short"));
  }
}

}  // namespace bwprobe
