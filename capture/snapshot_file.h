#pragma once

#include <functional>

#include "capture/files.h"
#include "capture/snapshot.h"

namespace bwprobe {

inline constexpr std::uint32_t kSnapshotVersion = 1;

// `contents` holds the pieces, one after another. `on_progress` gets the share that is written.
// The file is not committed.
void write_snapshot(const Snapshot& snapshot, const std::filesystem::path& contents,
                    OutputFile& file, const std::function<void(double)>& on_progress = {});

// Every failure is an InputError that names the file and the cause.
class SnapshotReader {
 public:
  // Checks all but the pieces' contents.
  explicit SnapshotReader(std::filesystem::path path);

  [[nodiscard]] const Snapshot& snapshot() const { return snapshot_; }
  [[nodiscard]] const std::vector<Piece>& pieces() const { return pieces_; }

  // Several threads may read at once. `into` has room for the piece.
  void read_piece(std::size_t index, char* into) const;

 private:
  struct Frame {
    std::uint64_t offset;
    std::uint32_t size;
  };

  [[noreturn]] void refuse(const std::string& reason) const;
  [[nodiscard]] std::string bytes_at(std::uint64_t offset, std::uint64_t size) const;
  Frame next_frame(std::uint64_t& offset) const;
  void check_magic() const;
  void read_description(const Frame& frame);

  std::filesystem::path path_;
  File file_;
  std::uint64_t file_size_ = 0;
  Snapshot snapshot_;
  std::vector<Piece> pieces_;
  std::vector<Frame> frames_;
};

}  // namespace bwprobe
