#pragma once

#include <optional>
#include <string>

#include "capture/capture.h"

namespace bwprobe::reports {

// A source file's path, relative to where the program was run if it lies below that.
std::string relative_path(const std::string& file, const Recording& recording);
// The same, but relative to the root of its repository if that is known: as code review needs it.
std::string repository_path(const std::string& file, const Recording& recording);

// Leaves the slashes.
std::string percent_encoded(std::string_view path);

// The URL of a source line, given that of the repository's root without a trailing slash. None if
// `link_base` is empty, or the location has no line or lies outside the repository.
std::optional<std::string> link_to(const Location& location, const Recording& recording,
                                   const std::string& link_base);

}  // namespace bwprobe::reports
