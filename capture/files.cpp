#include "capture/files.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <vector>

#include "capture/error.h"

namespace bwprobe {

namespace fs = std::filesystem;

void read_pieces(const fs::path& path, const std::function<bool(std::string_view)>& consume) {
  const File file(std::fopen(path.c_str(), "rbe"), std::fclose);
  std::vector<char> piece(std::size_t{1} << 17);
  while (file) {
    const std::size_t size = std::fread(piece.data(), 1, piece.size(), file.get());
    if (std::ferror(file.get()) != 0) break;
    if (size == 0 || !consume({piece.data(), size})) return;
  }
  throw InputError(fmt::format("cannot read {}: {}", path.string(), std::strerror(errno)));
}

std::string read_file(const fs::path& path) {
  std::string content;
  read_pieces(path, [&](std::string_view piece) {
    content += piece;
    return true;
  });
  return content;
}

OutputFile::OutputFile(fs::path path) : path_(std::move(path)) {
  std::error_code ignored;
  const bool exists = fs::exists(path_, ignored);
  if (!exists || fs::is_regular_file(path_, ignored)) {
    if (exists && fs::is_symlink(path_)) path_ = fs::canonical(path_);
    draft_ = fmt::format("{}.{}.part", path_.string(), getpid());
  }
  file_.reset(draft_.empty() ? std::fopen(path_.c_str(), "wbe")
                             : std::fopen(draft_.c_str(), "wbxe"));
  if (!file_) fail();
}

OutputFile::~OutputFile() {
  if (!draft_.empty()) unlink(draft_.c_str());
}

void OutputFile::write(std::string_view bytes) {
  if (std::fwrite(bytes.data(), 1, bytes.size(), file_.get()) != bytes.size()) fail();
}

void OutputFile::commit() {
  if (std::fclose(file_.release()) != 0) fail();
  if (!draft_.empty() && std::rename(draft_.c_str(), path_.c_str()) != 0) fail();
  draft_.clear();
}

void OutputFile::fail() const {
  throw InputError(fmt::format("cannot write {}: {}", path_.string(), std::strerror(errno)));
}

void write_file(const fs::path& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

}  // namespace bwprobe
