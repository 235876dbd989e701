#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analyzers/timing/printed_units.h"

// A line of output, as numbers and words.

namespace bwprobe {

struct Token {
  std::size_t begin;
  std::size_t end;
  std::size_t cell;  // How many column separators come before it.
  bool is_number;
  std::string text;          // A word in lower case; a number without its thousands separators.
  std::optional<Unit> unit;  // That the word names.
  std::string spelling;
};

std::string without_colours(std::string_view line);

// `commas_group` says whether "1,234.5" is one number, as it is unless commas separate columns.
std::vector<Token> tokenize(const std::string& line, bool commas_group);

}  // namespace bwprobe
