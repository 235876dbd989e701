#pragma once

#include <string>
#include <string_view>

#include "capture/basics.h"

// Quantities as people read them: about three significant digits, in a fitting unit.

namespace bwprobe {

std::string format_number(double value);
std::string format_quantity(double count);  // "950", "16.8M".
std::string format_time(double nanoseconds);
std::string format_bytes(double bytes);  // Decimal units: a GB is 10^9 bytes.
std::string format_bandwidth(double gigabytes_per_second);
std::string format_flops(double operations_per_nanosecond);
std::string format_percent(double fraction);
std::string format_factor(double factor);
std::string format_shape(const Dim3& shape);
// "<<<48 x 3072, 256>>>".
std::string format_launch(const Dim3& grid, const Dim3& block);
// "1 launch", "2 launches".
std::string format_count(std::uint64_t count, std::string_view noun);

}  // namespace bwprobe
