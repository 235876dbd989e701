#include "capture/files.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <tuple>
#include <vector>

#include "capture/error.h"

namespace bwprobe {

namespace {

namespace fs = std::filesystem;

// Such as /dev/stdout. The shell has opened the file behind it, perhaps to append.
bool is_a_descriptor(const fs::path& path) {
  std::error_code ignored;
  return fs::equivalent(path, "/dev/stdout", ignored) ||
         fs::equivalent(path, "/dev/stderr", ignored) ||
         fs::equivalent(path.parent_path(), "/dev/fd", ignored);
}

}  // namespace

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
  struct stat old {};
  const bool exists = stat(path_.c_str(), &old) == 0;
  if (exists && (!S_ISREG(old.st_mode) || is_a_descriptor(path_))) {
    file_.reset(std::fopen(path_.c_str(), "abe"));
    if (!file_) fail();
    return;
  }
  if (exists) {
    // Renaming over a file would get round its permissions, and root has them all.
    errno = EACCES;
    if ((old.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) == 0 || access(path_.c_str(), W_OK) != 0)
      fail();
    if (fs::is_symlink(path_)) path_ = fs::canonical(path_);
  }
  draft_ = fmt::format("{}.{}.part", path_.string(), getpid());
  file_.reset(std::fopen(draft_.c_str(), "wbxe"));
  if (!file_) fail();
  if (exists) {
    std::ignore = fchown(fileno(file_.get()), old.st_uid, old.st_gid);
    fchmod(fileno(file_.get()), old.st_mode & ACCESSPERMS);
  }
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
