#pragma once

#include <array>
#include <climits>
#include <cstring>
#include <string_view>

namespace bwprobe::files {

// A path that needs no allocation: hooks run inside malloc, signal handlers and vfork's children.
class Path {
 public:
  Path() { cut(0); }
  explicit Path(std::string_view first, std::string_view second = {}) {
    cut(0);
    add(first).add(second);
  }

  Path& add(std::string_view text) {
    if (size_ + text.size() >= text_.size()) {
      is_too_long_ = true;
    } else if (!text.empty()) {
      std::memmove(text_.data() + size_, text.data(), text.size());
      cut(size_ + text.size());
    }
    return *this;
  }
  void cut(std::size_t size) { text_[size_ = size] = 0; }
  void drop_name() { cut(size_ == 0 ? 0 : view().rfind('/')); }
  // For a call that writes up to PATH_MAX bytes, and returns their number or -1.
  template <class Call>
  bool fill(Call call) {
    const long size = call(text_.data(), text_.size() - 1);
    cut(size < 0 ? 0 : size);
    return size >= 0;
  }

  [[nodiscard]] std::string_view view() const { return {text_.data(), size_}; }
  [[nodiscard]] std::size_t size() const { return size_; }
  // Absolute paths have no slash at the end, so the root is empty.
  [[nodiscard]] const char* c_str() const { return size_ == 0 ? "/" : text_.data(); }
  [[nodiscard]] bool is_too_long() const { return is_too_long_; }

 private:
  std::array<char, PATH_MAX> text_;
  std::size_t size_ = 0;
  bool is_too_long_ = false;
};

inline bool is_under(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) && (path.size() == folder.size() || path[folder.size()] == '/');
}

inline std::string_view last_name(std::string_view path) {
  while (path.ends_with('/')) path.remove_suffix(1);
  path.remove_prefix(path.rfind('/') + 1);
  return path;
}

// Takes the first name off `path`. Empty when none is left.
inline std::string_view next_name(std::string_view& path) {
  while (path.starts_with('/')) path.remove_prefix(1);
  const std::string_view name(path.data(), std::min(path.find('/'), path.size()));
  path.remove_prefix(name.size());
  return name;
}

}  // namespace bwprobe::files
