#pragma once

#include <atomic>
#include <functional>
#include <span>
#include <string>

namespace bwprobe::probe {

struct DataToWrite {
  std::uint32_t number = 0;
  std::uint64_t size = 0;
  // Copies this part of it, from any thread. False if that fails.
  std::function<bool(char* to, std::uint64_t offset, std::uint64_t size)> read;
  const char* on_host = nullptr;  // Instead of that.
};

DataToWrite data_on_host(std::uint32_t number, const void* bytes, std::uint64_t size);

// The numbered files beside a journal.
class DataFiles {
 public:
  explicit DataFiles(std::string journal) : journal_(std::move(journal)) {}

  // Those that last are odd.
  std::uint32_t next_number() { return numbers_ += 2; }
  std::uint32_t next_lasting_number() { return (lasting_numbers_ += 2) - 1; }
  void remove_all_but_lasting();
  // With several threads, as most of the time goes on fresh pages. A file is whole or missing.
  // Gives whether all are whole.
  bool write(std::span<const DataToWrite> all);
  // Grows for as long as it writes.
  [[nodiscard]] std::uint64_t progress() const { return pieces_written_; }

 private:
  std::string journal_;
  std::atomic<std::uint32_t> numbers_ = 0;
  std::atomic<std::uint32_t> lasting_numbers_ = 0;
  std::uint32_t removed_numbers_ = 0;
  std::atomic<std::uint64_t> pieces_written_ = 0;
};

}  // namespace bwprobe::probe
