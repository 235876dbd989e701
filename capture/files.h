#pragma once

#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

// Reading and writing files. Every failure is an InputError that names the file and the cause.

namespace bwprobe {

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

// Passes the file on in pieces, until it ends or `consume` returns false.
void read_pieces(const std::filesystem::path& path,
                 const std::function<bool(std::string_view)>& consume);
std::string read_file(const std::filesystem::path& path);

// A file that takes its name only when complete, so that a failure leaves the old one alone.
class OutputFile {
 public:
  enum class Readers : bool { kUsual, kOnlyTheUser };

  explicit OutputFile(std::filesystem::path path, Readers readers = Readers::kUsual);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view bytes);
  // Where all that was written can be read before it is committed. Empty if nowhere.
  const std::filesystem::path& draft();
  void commit();

 private:
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::filesystem::path
      draft_;  // Empty for a device, pipe or descriptor, which is written directly.
  File file_{nullptr, std::fclose};
};

void write_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace bwprobe
