#pragma once

#include <cstddef>
#include <string>

namespace bwprobe::gallery {

// kOriginal is what the forum thread used; kLarge is several times any L2 cache.
enum class Size { kOriginal, kLarge };

// What a variant is told about its run, and how it prints its one line.
struct Run {
  std::string label;  // family/variant:size
  Size size;

  template <typename T>
  T by_size(T original, T large) const {
    return size == Size::kOriginal ? original : large;
  }

  // Prints the time and, at the large size, the bandwidth. At the original sizes L2 serves much of
  // the traffic, so a bandwidth would mislead. `bytes_moved` is bytes read plus bytes written.
  void report(double milliseconds, std::size_t bytes_moved) const;

  void report_time(double milliseconds) const;
  void report_bandwidth(double milliseconds, double gigabytes_per_second) const;
};

}  // namespace bwprobe::gallery
