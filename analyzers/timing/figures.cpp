#include "analyzers/timing/figures.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "analyzers/timing/tokens.h"

namespace bwprobe {
namespace {

constexpr int kDigitsOfUnlabelled = 4;
constexpr double kBeyondAnyMeasure = 1e40;

// The line of a table that gives its columns' units.
struct Header {
  std::vector<Token> tokens;
  bool has_commas = false;

  // Null if the number stands under no unit.
  [[nodiscard]] const Token* unit_over(const Token& number) const {
    const bool has_cells = !tokens.empty() && tokens.back().cell > 0;
    const Token* nearest = nullptr;
    std::size_t best = 8;
    for (const Token& token : tokens) {
      if (!token.unit) continue;
      if (has_cells && token.cell == number.cell) return &token;
      const std::size_t distance =
          std::max(token.end, number.end) - std::min(token.end, number.end);
      if (!has_cells && distance < best) {
        best = distance;
        nearest = &token;
      }
    }
    return nearest;
  }
};

bool set_value(Figure& figure, const std::string& text) {
  if (std::from_chars(text.data(), text.data() + text.size(), figure.value).ec != std::errc())
    return false;
  const std::size_t exponent = std::min(text.find('e'), text.size());
  const std::size_t point = text.find('.');
  const double decimals =
      point == std::string::npos ? 0 : static_cast<double>(exponent - point - 1);
  figure.step = std::pow(
      10,
      (exponent < text.size() ? std::strtod(text.c_str() + exponent + 1, nullptr) : 0) - decimals);
  figure.is_whole = point == std::string::npos && exponent == text.size();
  return figure.step >= 1 / kBeyondAnyMeasure && figure.value + figure.step <= kBeyondAnyMeasure;
}

// The minutes of a duration such as "0:01:02.5", given its seconds. A later hour is a time of day.
std::optional<double> minutes_before(const std::string& line, const Token& seconds) {
  const std::string_view before = std::string_view(line).substr(0, seconds.begin);
  const std::string_view clock = before.substr(before.find_last_not_of("0123456789:") + 1);
  const std::string_view hours =
      clock.substr(0, clock.size() - std::min<std::size_t>(clock.size(), 4));
  if ((hours != "0" && hours != "00" && hours != ":0" && hours != ":00") ||
      clock[hours.size()] != ':' || !clock.ends_with(':') || before.ends_with("::")) {
    return std::nullopt;
  }
  return std::strtod(clock.data() + hours.size() + 1, nullptr);
}

// A log line's "[12.345678]" or "12:34:56.789" says when, not how long.
bool is_timestamp(const std::string& line, const Token& number, const Token* previous,
                  bool is_duration) {
  const std::size_t first = line.find_first_not_of(' ');
  const bool is_bracketed = line[first] == '[' && number.end <= line.find(']') &&
                            line.find(']') + 1 < line.size() &&
                            line.rfind(": ", number.begin) == std::string::npos;
  const bool is_in_time_of_day = previous != nullptr && previous->is_number &&
                                 previous->end + 1 == number.begin && line[previous->end] == ':';
  return is_bracketed || (is_in_time_of_day && !is_duration);
}

// As in "the second kernel", "let's go" or "let us go".
bool is_english(const std::string& line, const Token& word) {
  const std::string_view before = std::string_view(line).substr(0, word.begin);
  if (word.text == "s") return before.ends_with('\'');
  if (word.text == "us") return before.ends_with("Let ") || before.ends_with("let ");
  return (word.text == "second" || word.text == "micro" || word.text == "nano") &&
         (before.empty() || before.ends_with(' '));
}

bool has_any(std::string_view words, std::initializer_list<std::string_view> beginnings) {
  const auto padded = [](std::string_view text) { return std::string(1, ' ').append(text); };
  const std::string all = padded(words);
  return std::ranges::any_of(beginnings, [&](std::string_view beginning) {
    return all.find(padded(beginning)) != std::string::npos;
  });
}

class LineReader {
 public:
  LineReader(const OutputLine& output, const Header& header)
      : output_(output),
        header_(header),
        line_(without_colours(output.text)),
        tokens_(tokenize(line_, !header.has_commas)) {}

  [[nodiscard]] std::optional<Header> as_header() const {
    const bool has_unit = std::ranges::any_of(
        tokens_, [&](const Token& t) { return t.unit && !is_english(line_, t); });
    if (!has_unit || std::ranges::any_of(tokens_, &Token::is_number)) return std::nullopt;
    return Header{tokens_, line_.find(',') != std::string::npos};
  }

  void add_figures(std::vector<Figure>& figures) const {
    std::size_t label_start = 0;
    std::string subject;  // The words that open the line hold for all its figures.
    for (std::size_t i = 0; i < tokens_.size(); ++i) {
      if (!tokens_[i].is_number) continue;
      const Token* before = nullptr;
      std::string words;
      for (std::size_t k = label_start; k < i; ++k) {
        words += tokens_[k].text + " ";
        if (tokens_[k].unit) before = &tokens_[k];
      }
      const Token* after = unit_after(i, before != nullptr);
      label_start = i + (after != nullptr ? 2 : 1);
      Figure figure{.line = &output_, .label = subject + words + words_after(label_start)};
      if (describe(figure, tokens_[i], after != nullptr ? after : before)) {
        figures.push_back(std::move(figure));
      } else {
        subject += words;
      }
    }
  }

 private:
  // In "3 ms=4" and "gbps: 3 ms: 4", the word after the number belongs to the next one.
  [[nodiscard]] const Token* unit_after(std::size_t number, bool has_unit_before) const {
    if (number + 1 == tokens_.size() || !tokens_[number + 1].unit) return nullptr;
    const Token& next = tokens_[number + 1];
    const bool is_key = line_[next.end] == '=' || line_[next.end] == '_' ||
                        (line_[next.end] == ':' && has_unit_before);
    return is_key || next.cell != tokens_[number].cell ? nullptr : &next;
  }

  [[nodiscard]] std::string words_after(std::size_t from) const {
    std::string words;
    for (; from < tokens_.size(); ++from) {
      if (tokens_[from].is_number) return {};
      words += tokens_[from].text + " ";
    }
    return words;
  }

  bool describe(Figure& figure, const Token& number, const Token* unit) const {
    const Token* previous = &number == tokens_.data() ? nullptr : &number - 1;
    const std::optional<double> minutes =
        &number >= tokens_.data() + 2 ? minutes_before(line_, number) : std::nullopt;
    const bool opens_a_message = &number == tokens_.data() + 2 && &number != &tokens_.back();
    if (is_timestamp(line_, number, previous, minutes && !opens_a_message) ||
        !set_value(figure, number.text)) {
      return false;
    }
    figure.text = number.spelling;
    figure.names_its_unit = unit != nullptr;
    if (minutes) {
      const std::size_t begin = (&number - 2)->begin;
      figure.text = line_.substr(begin, number.end - begin);
      figure.value += 60 * *minutes;
      figure.scale = 1e9;
      return true;
    }

    if (unit == nullptr && (unit = header_.unit_over(number)) != nullptr) {
      for (const Token& word : header_.tokens)
        figure.label += word.cell == unit->cell ? word.text + " " : "";
    }
    if (unit != nullptr) {
      figure.text += " " + unit->spelling;
      figure.quantity = unit->unit->quantity;
      figure.scale = unit->unit->scale;
      figure.other_scale = unit->unit->other_scale;
    } else if (figure.is_whole && figure.value < 1000) {
      return false;
    } else if (figure.mentions({"bandwidth", "bw"})) {
      figure.quantity = Quantity::kBandwidth;
      figure.scale = 1;
    } else if (!figure.mentions({"time", "elapsed", "took", "duration", "latency", "runtime"})) {
      figure.quantity = Quantity::kUnlabelled;
      return !figure.is_whole &&
             figure.value >= figure.step * std::pow(10, kDigitsOfUnlabelled - 1);
    }
    return true;
  }

  const OutputLine& output_;
  const Header& header_;
  std::string line_;
  std::vector<Token> tokens_;
};

}  // namespace

double Figure::telling_step() const {
  constexpr double kExactIntegers = 0x1p53;
  double digits = std::round(value / step);
  double zeros = 1;
  for (; digits > 0 && digits < kExactIntegers && std::fmod(digits, 10) == 0; digits /= 10)
    zeros *= 10;
  // One measurement in ten ends in a zero.
  return zeros > 10 ? step * zeros : step;
}

bool Figure::is_round() const {
  const double last =
      std::fmod(std::round(value / step), 10) == 0 ? std::max(telling_step(), 10 * step) : step;
  return value < 999.5 * last || (last > 0.5 && value < 10'000);
}

bool Figure::mentions(std::initializer_list<std::string_view> beginnings) const {
  return has_any(label, beginnings);
}

bool Figure::line_mentions(std::initializer_list<std::string_view> beginnings) const {
  std::string words;
  for (const Token& token : tokenize(without_colours(line->text), true)) words += token.text + " ";
  return has_any(words, beginnings);
}

std::vector<Figure> find_figures(std::span<const OutputLine> output) {
  std::vector<Figure> figures;
  Header header;
  for (const OutputLine& line : output) {
    const LineReader reader(line, header);
    reader.add_figures(figures);
    if (std::optional<Header> next = reader.as_header()) header = std::move(*next);
  }
  return figures;
}

}  // namespace bwprobe
