#include "capture/files.h"

#include <fcntl.h>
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

// One that the shell opened on this file, as for /dev/stdout; or -1.
int inherited_descriptor(const fs::path& path) {
  std::error_code ignored;
  for (const fs::path& open : fs::directory_iterator("/proc/self/fd", ignored)) {
    const int number = std::stoi(open.filename());
    if (fcntl(number, F_GETFD) == 0 && (fcntl(number, F_GETFL) & O_ACCMODE) != O_RDONLY &&
        fs::equivalent(path, open, ignored)) {
      return number;
    }
  }
  return -1;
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

OutputFile::OutputFile(fs::path path, Readers readers) : path_(std::move(path)) {
  struct stat old {};
  const bool exists = stat(path_.c_str(), &old) == 0;
  const bool is_missing = !exists && errno == ENOENT;
  const int descriptor = exists && S_ISREG(old.st_mode) ? inherited_descriptor(path_) : -1;
  if (exists && (!S_ISREG(old.st_mode) || descriptor >= 0)) {
    file_.reset(descriptor >= 0 ? fdopen(fcntl(descriptor, F_DUPFD_CLOEXEC, 0), "wb")
                                : std::fopen(path_.c_str(), "wbe"));
    if (!file_) fail();
    return;
  }
  if (exists) {
    // Renaming over a file would get round its permissions, and root has them all.
    errno = EACCES;
    if ((old.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) == 0 || access(path_.c_str(), W_OK) != 0)
      fail();
  }
  for (std::error_code ignored; (exists || is_missing) && fs::is_symlink(path_, ignored);)
    path_ = path_.parent_path() / fs::read_symlink(path_);
  draft_ = fmt::format("{}.{}.part", path_.string(), getpid());
  const bool is_private = readers == Readers::kOnlyTheUser;
  const int draft =
      open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, is_private ? 0600 : 0666);
  if (draft >= 0) file_.reset(fdopen(draft, "wb"));
  if (!file_) fail();
  if (exists && !is_private) {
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

const fs::path& OutputFile::draft() {
  if (std::fflush(file_.get()) != 0) fail();
  return draft_;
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
