#include "probe/saving/data_files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <thread>
#include <vector>

#include "probe/blocked_signals.h"
#include "probe/guest/guest.h"
#include "probe/guest/spool.h"
#include "probe/journal/records.h"

namespace bwprobe::probe {
namespace {

constexpr std::uint64_t kPieceBytes = 16 << 20;
constexpr std::size_t kMostThreads = 8;
constexpr int kPopulateForWriting = 23;  // MADV_POPULATE_WRITE, which older headers lack.

// Allocating first turns a full disk into an error here, not a SIGBUS later.
bool create(const std::string& path, std::uint64_t size) {
  const int file = open(path.c_str(), O_CREAT | O_TRUNC | O_RDWR | O_CLOEXEC, 0600);
  const bool has_room = file >= 0 && guest::may_grow_to(size) &&
                        posix_fallocate(file, 0, static_cast<off_t>(size)) == 0;
  close(file);
  return has_room;
}

bool write_piece(const std::string& path, const DataToWrite& data, std::uint64_t offset) {
  const std::uint64_t size = std::min(kPieceBytes, data.size - offset);
  const int file = open(path.c_str(), O_RDWR | O_CLOEXEC);
  if (data.on_host != nullptr) {
    // The program may have unmapped it without a word to CUDA. That fails here, and does not crash.
    const ssize_t written = pwrite(file, data.on_host + offset, size, static_cast<off_t>(offset));
    close(file);
    return written == static_cast<ssize_t>(size);
  }
  void* piece =
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, static_cast<off_t>(offset));
  close(file);
  if (piece == MAP_FAILED) return false;
  madvise(piece, size, kPopulateForWriting);
  const bool is_read = data.read(static_cast<char*>(piece), offset, size);
  munmap(piece, size);
  return is_read;
}

}  // namespace

DataToWrite data_on_host(std::uint32_t number, const void* bytes, std::uint64_t size) {
  return {number, size, {}, static_cast<const char*>(bytes)};
}

void DataFiles::remove_all_but_lasting() {
  while (removed_numbers_ < numbers_)
    unlink(journal::data_file(journal_, removed_numbers_ += 2).c_str());
  unlink(journal_.c_str());
}

bool DataFiles::write(std::span<const DataToWrite> all) {
  const auto draft_of = [&](std::size_t i) {
    return journal::data_file(journal_, all[i].number) + ".part";
  };
  std::vector<std::atomic<bool>> is_whole(all.size());
  std::vector<std::pair<std::size_t, std::uint64_t>> pieces;
  std::uint64_t bytes = 0;
  for (std::size_t i = 0; i < all.size(); ++i, ++pieces_written_) {
    is_whole[i] = create(draft_of(i), all[i].size);
    for (std::uint64_t at = 0; is_whole[i] && at < all[i].size; at += kPieceBytes)
      pieces.emplace_back(i, at);
    bytes += all[i].size;
  }
  std::atomic<std::size_t> next = 0;
  const auto write_pieces = [&] {
    for (std::size_t piece = 0; (piece = next++) < pieces.size(); ++pieces_written_) {
      const auto [i, offset] = pieces[piece];
      if (!write_piece(draft_of(i), all[i], offset)) is_whole[i] = false;
    }
  };
  {
    std::vector<std::jthread> helpers;
    for (std::size_t i = 1; i < std::min(kMostThreads, bytes / kPieceBytes); ++i) {
      const BlockedSignals blocked(all_signals());
      helpers.emplace_back([&] { guest::guarded(write_pieces); });
    }
    write_pieces();
  }
  for (std::size_t i = 0; i < all.size(); ++i) {
    const std::string draft = draft_of(i);
    is_whole[i] = is_whole[i] &&
                  rename(draft.c_str(), journal::data_file(journal_, all[i].number).c_str()) == 0;
    if (!is_whole[i]) unlink(draft.c_str());
  }
  return std::ranges::all_of(is_whole, [](bool whole) { return whole; });
}

}  // namespace bwprobe::probe
