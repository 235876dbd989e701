#include "text/units.h"

#include <fmt/format.h>

#include <cmath>
#include <initializer_list>

namespace bwprobe {
namespace {

std::string with_unit(double value, std::initializer_list<const char*> units) {
  const auto* unit = units.begin();
  for (; value >= 999.5 && unit + 1 != units.end(); ++unit) value /= 1000;
  return fmt::format("{} {}", format_number(value), *unit);
}

}  // namespace

std::string format_number(double value) {
  return value >= 99.95 ? fmt::format("{:.0f}", value) : fmt::format("{:.3g}", value);
}

std::string format_quantity(double count) {
  std::string text = with_unit(count, {"", "k", "M", "G", "T"});
  std::erase(text, ' ');
  return text;
}

std::string format_time(double nanoseconds) {
  return with_unit(nanoseconds, {"ns", "us", "ms", "s"});
}

std::string format_bytes(double bytes) {
  return with_unit(bytes, {"bytes", "kB", "MB", "GB", "TB"});
}

std::string format_bandwidth(double gigabytes_per_second) {
  return format_number(gigabytes_per_second) + " GB/s";
}

std::string format_flops(double operations_per_nanosecond) {
  return with_unit(operations_per_nanosecond, {"GFLOP/s", "TFLOP/s", "PFLOP/s"});
}

std::string format_percent(double fraction) {
  const double percent = 100 * fraction;
  // Keeps the 12.5% of one word in eight exact.
  return percent < 20 ? fmt::format("{:.3g}%", std::round(10 * percent) / 10)
                      : fmt::format("{:.0f}%", percent);
}

std::string format_factor(double factor) {
  return fmt::format("{:.{}f}x", factor, factor < 1.5 ? 2 : factor < 10 ? 1 : 0);
}

std::string format_shape(const Dim3& shape) {
  if (shape.z != 1) return fmt::format("{} x {} x {}", shape.x, shape.y, shape.z);
  return shape.y != 1 ? fmt::format("{} x {}", shape.x, shape.y) : std::to_string(shape.x);
}

std::string format_launch(const Dim3& grid, const Dim3& block) {
  return fmt::format("<<<{}, {}>>>", format_shape(grid), format_shape(block));
}

std::string format_count(std::uint64_t count, std::string_view noun) {
  if (count == 1) return fmt::format("1 {}", noun);
  if (noun.ends_with('y')) return fmt::format("{} {}ies", count, noun.substr(0, noun.size() - 1));
  return fmt::format("{} {}{}", count, noun,
                     noun.ends_with("ch") || noun.ends_with('s') ? "es" : "s");
}

}  // namespace bwprobe
