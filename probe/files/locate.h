#pragma once

#include <fcntl.h>

#include <optional>

#include "probe/files/take.h"

namespace bwprobe::files {

// A path as a program gives it to a call.
struct Request {
  const char* path = nullptr;
  Use use = Use::kRead;
  bool follows_link = true;  // At the end of the path.
  int folder = AT_FDCWD;
};

// Readies the store for the call, and finds the path that libc is to get.
class Located {
 public:
  explicit Located(const Request& request);
  Located(const Located&) = delete;
  Located& operator=(const Located&) = delete;

  // False if the call is to fail, with errno as it is now.
  explicit operator bool() const { return !has_failed_; }
  [[nodiscard]] const char* path() const { return path_; }
  [[nodiscard]] bool is_rewritten() const { return path_ == room_.c_str(); }

 private:
  // Returns an error number, or 0.
  int rewrite(Store& store, const Request& request);

  const char* path_;
  bool has_failed_ = false;
  Path room_;
};

// When a diverted run last added a name to this folder or took one away, if it has.
std::optional<timespec> change_of_folder(const Request& request);

// The real path of an open folder, or of the working one.
bool path_of_folder(int folder, Path& into);

}  // namespace bwprobe::files
