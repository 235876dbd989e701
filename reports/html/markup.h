#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <type_traits>

#include "reports/text.h"

namespace bwprobe::reports::html {

// HTML. Text gets into it only through markup(), which escapes it.
struct Markup {
  std::string source;

  [[nodiscard]] bool empty() const { return source.empty(); }
  Markup& operator+=(const Markup& more) {
    source += more.source;
    return *this;
  }
  friend Markup operator+(Markup left, const Markup& right) { return left += right; }
};

// Safe in an element or a quoted attribute. What is absurdly long is cut short.
std::string escaped(std::string_view text);

template <class T>
auto as_source(const T& value) {
  if constexpr (std::is_same_v<T, Markup>) {
    return std::string_view(value.source);
  } else if constexpr (std::is_arithmetic_v<T>) {
    return value;
  } else {
    return escaped(value);
  }
}

// Like fmt::format(), but every argument that is not Markup or a number is text.
template <class... Args>
Markup markup(fmt::format_string<decltype(as_source(std::declval<const Args&>()))...> pattern,
              const Args&... args) {
  return {fmt::format(pattern, as_source(args)...)};
}

// These give nothing if they have nothing to hold.
Markup section(std::string_view heading, const Markup& content);
Markup folded(std::string_view summary, const Markup& content);
// What sets a row of a table apart. `style` is a class of the style sheet, as is the next.
struct RowMark {
  std::string_view style;
  Markup last_cell;  // In place of its text.
};
Markup table(const Table& table, std::string_view style = "", std::span<const RowMark> marks = {});
// Says how many of `count` things are not among the `shown`, and which format has them.
Markup left_out(std::size_t count, std::size_t shown, std::string_view noun,
                std::string_view format);

Markup page(std::string_view title, const Markup& body);

}  // namespace bwprobe::reports::html
