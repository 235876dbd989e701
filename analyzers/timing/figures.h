#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "capture/capture.h"

namespace bwprobe {

enum class Quantity : std::uint8_t {
  kTime,
  kBandwidth,
  kOtherRate,   // GFLOP/s, frames a second: made from a time in a way that we cannot retrace.
  kUnlabelled,  // Precise enough to be recognized if it is a time.
};

// A number that the program printed and that may be a measurement.
struct Figure {
  const OutputLine* line = nullptr;
  std::string text;   // As printed, with its unit.
  std::string label;  // The words around it, in lower case.
  Quantity quantity = Quantity::kTime;
  double value = 0;
  double step = 1;         // What its last digit is worth.
  double scale = 0;        // Nanoseconds or GB/s for each printed unit; 0 if no unit was printed.
  double other_scale = 0;  // See Unit.
  bool is_whole = false;
  bool names_its_unit = false;  // On its own line. A header's may be meant for other numbers.

  // What the last digit before a run of zeros is worth: "0.7500" says no more than "0.75".
  [[nodiscard]] double telling_step() const;
  // A person could have typed it, as data sheets and settings are.
  [[nodiscard]] bool is_round() const;
  // Whether a word of the label begins with one of these.
  [[nodiscard]] bool mentions(std::initializer_list<std::string_view> beginnings) const;
  // The same for every word and number of its line.
  [[nodiscard]] bool line_mentions(std::initializer_list<std::string_view> beginnings) const;
};

std::vector<Figure> find_figures(std::span<const OutputLine> output);

}  // namespace bwprobe
