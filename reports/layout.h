#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Any text, as lines and tables.

namespace bwprobe::reports {

// Valid UTF-8 on one line, with every control character spelt out.
std::string printable(std::string_view text);

inline bool begins_character(char utf8_byte) { return (utf8_byte & 0xc0) != 0x80; }
// At most this long, with "..." in place of the rest.
std::string cut_to(std::size_t bytes, std::string_view text);

struct Table {
  struct Column {
    std::string heading;
    bool is_numeric = true;
  };
  std::vector<Column> columns;
  std::vector<std::vector<std::string>> rows;
  std::string footnote;

  // Drops the columns that are empty in every row.
  void drop_empty_columns();
  // For a column of NVTX ranges: drops the outer names that all rows share, and cuts long ones.
  void shorten_ranges(std::size_t column);
};

// "-" for what is not known.
std::string cell(std::optional<double> value, std::string (*format)(double));

// In aligned columns. To fit a `width` other than 0, the last column goes under its row or, if that
// is not enough, each row becomes a paragraph.
std::string lay_out(const Table& table, std::size_t width = 0);
// `prefix` opens the first line; the others are indented as far.
std::string wrap(std::string_view prefix, std::string_view text, std::size_t width = 0);

}  // namespace bwprobe::reports
