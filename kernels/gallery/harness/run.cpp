#include "kernels/gallery/harness/run.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

namespace bwprobe::gallery {
namespace {

// At least four significant digits, and never an exponent.
std::string format_figure(double value) {
  const bool has_magnitude = value > 0 && std::isfinite(value);
  const int magnitude = has_magnitude ? static_cast<int>(std::floor(std::log10(value))) : 0;
  return fmt::format("{:.{}f}", value, std::max(1, 3 - magnitude));
}

// Flushed at once, so that the line is written while the variant's range is still open.
void print_line(const std::string& label, const std::string& figures) {
  fmt::print("{}: {}\n", label, figures);
  std::fflush(stdout);
}

}  // namespace

void Run::report(double milliseconds, std::size_t bytes_moved) const {
  if (size == Size::kOriginal) {
    report_time(milliseconds);
  } else {
    report_bandwidth(milliseconds, static_cast<double>(bytes_moved) / 1e9 / (milliseconds / 1e3));
  }
}

void Run::report_time(double milliseconds) const {
  print_line(label, fmt::format("{} ms", format_figure(milliseconds)));
}

void Run::report_bandwidth(double milliseconds, double gigabytes_per_second) const {
  print_line(label, fmt::format("{} ms, {} GB/s", format_figure(milliseconds),
                                format_figure(gigabytes_per_second)));
}

}  // namespace bwprobe::gallery
