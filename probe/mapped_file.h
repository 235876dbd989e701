#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <string>
#include <string_view>

namespace bwprobe::probe {

// A whole file in memory, shared with whoever else has mapped it. Empty if it cannot be had.
class MappedFile {
 public:
  enum class Access : bool { kRead, kWrite };

  explicit MappedFile(const std::string& path, Access access = Access::kRead) {
    const bool writes = access == Access::kWrite;
    const int file = open(path.c_str(), (writes ? O_RDWR : O_RDONLY) | O_CLOEXEC);
    if (file < 0) return;
    struct stat status {};
    fstat(file, &status);
    void* memory =
        mmap(nullptr, status.st_size, PROT_READ | (writes ? PROT_WRITE : 0), MAP_SHARED, file, 0);
    close(file);
    if (memory != MAP_FAILED)
      bytes_ = {static_cast<char*>(memory), static_cast<std::size_t>(status.st_size)};
  }
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile() {
    if (!bytes_.empty()) munmap(as<void>(), bytes_.size());
  }

  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  // Null if it is empty.
  template <class Contents>
  [[nodiscard]] Contents* as() const {
    return static_cast<Contents*>(const_cast<void*>(static_cast<const void*>(bytes_.data())));
  }

 private:
  std::string_view bytes_;
};

}  // namespace bwprobe::probe
