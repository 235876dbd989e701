#include "capture/capture_file.h"

#include <fmt/format.h>
#include <zstd.h>

#include <cstring>
#include <memory>
#include <utility>

#include "capture/encoding.h"
#include "capture/for_each_record.h"
#include "capture/normalize.h"
#include "capture/record_reader.h"

namespace bwprobe {
namespace {

constexpr std::string_view kMagic = "BWPROBE\n";
constexpr std::size_t kHeaderBytes = kMagic.size() + sizeof kCaptureVersion;
constexpr std::size_t kPieceBytes = std::size_t{1} << 17;
constexpr std::uint64_t kMaxUnpackedBytes = std::uint64_t{8} << 30;
// A small file must not take gigabytes: it gets this much memory, and more for each byte.
constexpr std::uint64_t kFreeMemory = std::uint64_t{64} << 20;

std::size_t checked(std::size_t result) {
  if (ZSTD_isError(result) != 0) throw InputError(ZSTD_getErrorName(result));
  return result;
}

class Packer {
 public:
  explicit Packer(OutputFile& file) : file_(file) {
    ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1);
  }

  template <class Record>
  void add(const Record& record) {
    encoding::put_record(plain_, record);
    if (plain_.size() >= kPieceBytes) pack(ZSTD_e_continue);
  }

  void finish() {
    plain_.push_back(static_cast<char>(RecordType::kEnd));
    pack(ZSTD_e_end);
  }

 private:
  void pack(ZSTD_EndDirective directive) {
    ZSTD_inBuffer in{plain_.data(), plain_.size(), 0};
    std::size_t unflushed = 0;
    do {
      ZSTD_outBuffer out{packed_.data(), packed_.size(), 0};
      unflushed = checked(ZSTD_compressStream2(context_.get(), &out, &in, directive));
      file_.write({packed_.data(), out.pos});
    } while (in.pos < in.size || (directive == ZSTD_e_end && unflushed > 0));
    plain_.clear();
  }

  OutputFile& file_;
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context_{ZSTD_createCCtx(), ZSTD_freeCCtx};
  std::string plain_;
  std::string packed_ = std::string(kPieceBytes, 0);
};

class Unpacker {
 public:
  explicit Unpacker(Capture& capture) : reader_(capture, {kFreeMemory}) {}

  void feed(std::string_view packed) {
    reader_.allow_more(encoding::kMemoryPerPackedByte * packed.size());
    ZSTD_inBuffer in{packed.data(), packed.size(), 0};
    for (bool full = true; !frame_ended_ && (in.pos < in.size || full);) {
      ZSTD_outBuffer out{plain_.data(), plain_.size(), 0};
      frame_ended_ = checked(ZSTD_decompressStream(context_.get(), &out, &in)) == 0;
      unpacked_ += out.pos;
      if (unpacked_ > kMaxUnpackedBytes)
        throw encoding::LimitError("it unpacks to more than 8 GiB");
      reader_.feed({plain_.data(), out.pos});
      full = out.pos == out.size;
    }
    surplus_ += packed.substr(in.pos, kMagic.size());
  }

  // The start of what follows the capture.
  [[nodiscard]] const std::string& surplus() const { return surplus_; }
  [[nodiscard]] bool complete() const { return frame_ended_ && reader_.saw_end_mark(); }

 private:
  RecordReader reader_;
  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  std::string plain_ = std::string(kPieceBytes, 0);
  std::string surplus_;
  std::uint64_t unpacked_ = 0;
  bool frame_ended_ = false;
};

void check_header(std::string_view start, const std::filesystem::path& path) {
  if (start.size() < kHeaderBytes || !start.starts_with(kMagic)) {
    const char* hint = start.starts_with("BWPROBE\r\n")
                           ? ": its line endings were converted; copy it as a binary file"
                       : start.starts_with("BWPSNAP") ? ": it is a snapshot, for `bwprobe replay`"
                                                      : "; to record a program, put -- before it";
    throw InputError(fmt::format("{} is not a bwprobe capture{}", path.string(), hint));
  }
  std::uint32_t version = 0;
  std::memcpy(&version, start.data() + kMagic.size(), sizeof version);
  if (version > kCaptureVersion) {
    throw InputError(
        fmt::format("{} has capture format {}, and this bwprobe reads up to {}: update bwprobe",
                    path.string(), version, kCaptureVersion));
  }
}

Loss loss_by_cut() {
  return Loss::of_work("the capture file is cut short, so only its kernels were judged",
                       "copy or record it again");
}

}  // namespace

void save_capture(const Capture& capture, OutputFile& file) {
  file.write(kMagic);
  file.write({reinterpret_cast<const char*>(&kCaptureVersion), sizeof kCaptureVersion});
  Packer packer(file);
  for_each_record(capture, [&](const auto& record) { packer.add(record); });
  packer.finish();
  file.commit();
}

Capture load_capture(const std::filesystem::path& path) {
  Capture capture;
  Unpacker unpacker(capture);
  bool has_header = false;
  std::string damage;
  read_pieces(path, [&](std::string_view piece) {
    if (!std::exchange(has_header, true)) {
      check_header(piece, path);
      piece.remove_prefix(kHeaderBytes);
    }
    try {
      unpacker.feed(piece);
    } catch (const encoding::LimitError& error) {
      damage = fmt::format("is beyond the limits of a capture ({})", error.what());
    } catch (const InputError& error) {
      damage = fmt::format("is damaged ({})", error.what());
    }
    return damage.empty() && unpacker.surplus().size() < kMagic.size();
  });
  if (!has_header)
    throw InputError(fmt::format("{} is empty, not a bwprobe capture", path.string()));
  // Damaged bytes may have been unpacked before the checksum told; a cut leaves the rest true.
  if (!damage.empty()) throw InputError(fmt::format("{} {}", path.string(), damage));
  if (unpacker.surplus().starts_with(kMagic)) {
    throw InputError(
        fmt::format("{} holds more than one capture; give them as separate files", path.string()));
  }
  if (!unpacker.complete()) {
    if (capture.processes.empty() || capture.processes.front().kernels.empty())
      throw InputError(fmt::format("{} is cut short; {}", path.string(), loss_by_cut().remedy));
    capture.losses.push_back(loss_by_cut());
  }
  normalize(capture);
  return capture;
}

bool has_holes(const Capture& capture) {
  return std::ranges::any_of(capture.losses, [](const Loss& loss) {
    return loss.what == loss_by_cut().what || loss.what == Loss::of_dropped_records().what;
  });
}

}  // namespace bwprobe
