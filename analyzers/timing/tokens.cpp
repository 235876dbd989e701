#include "analyzers/timing/tokens.h"

#include <algorithm>
#include <cctype>

namespace bwprobe {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_letter(char c) { return std::isalpha(static_cast<unsigned char>(c)) != 0 || c < 0; }

std::size_t scan_number(const std::string& line, std::size_t at, bool commas_group,
                        std::string& text) {
  const auto digits = [&] {
    while (is_digit(line[at])) text.push_back(line[at++]);
  };
  const auto run_at = [&](std::size_t from) {
    return std::min(line.find_first_not_of("0123456789", from), line.size()) - from;
  };
  const bool follows_comma = at > 1 && line[at - 1] == ',' && is_digit(line[at - 2]);
  digits();
  while (commas_group && text[0] != '0' && line[at] == ',' && run_at(at + 1) == 3) {
    ++at;
    digits();
  }
  // Some locales print a decimal comma. In "1024,0.25,10" neither comma is one.
  const auto is_decimal_comma = [&] {
    const std::size_t end = at + 1 + run_at(at + 1);
    return commas_group && !follows_comma &&
           ((line[end] != '.' && line[end] != ',') || !is_digit(line[end + 1]));
  };
  if ((line[at] == '.' || (line[at] == ',' && is_decimal_comma())) && is_digit(line[at + 1])) {
    text.push_back('.');
    ++at;
    digits();
  }
  if (line[at] == 'e' || line[at] == 'E') {
    const std::size_t sign = line[at + 1] == '-' || line[at + 1] == '+' ? 1 : 0;
    if (is_digit(line[at + 1 + sign])) {
      text.append(1, 'e').append(line, at + 1, sign);
      at += 1 + sign;
      digits();
    }
  }
  return at;
}

// Words end at an underscore and before the capital of "elapsedMs", but keep "float4", "CAS.64" and
// "GiB/s".
std::size_t scan_word(const std::string& line, std::size_t at, std::string& text) {
  const auto is_lower = [&](std::size_t i) {
    return std::islower(static_cast<unsigned char>(line[i])) != 0;
  };
  const auto joins = [&](std::size_t i) {
    return (line[i] == '/' && is_letter(line[i + 1])) ||
           (line[i] == '.' && is_digit(line[i + 1]) && !is_lower(i - 1) && is_letter(line[i - 1]));
  };
  for (; is_letter(line[at]) || is_digit(line[at]) || joins(at); ++at) {
    if (text.size() > 2 && std::isupper(static_cast<unsigned char>(line[at])) != 0 &&
        is_lower(at - 1))
      break;
    text.push_back(static_cast<char>(std::tolower(static_cast<unsigned char>(line[at]))));
  }
  for (const std::string_view spaced : {" / s", " / sec", " / second", " per second"}) {
    if (line.compare(at, spaced.size(), spaced) != 0 || is_letter(line[at + spaced.size()]))
      continue;
    text += "/s";
    return at + spaced.size();
  }
  return at;
}

}  // namespace

std::string without_colours(std::string_view line) {
  std::string plain;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (line.substr(i, 2) != "\x1b[") {
      plain.push_back(line[i]);
      continue;
    }
    for (i += 2; i < line.size() && !is_letter(line[i]); ++i) {
    }
  }
  return plain;
}

std::vector<Token> tokenize(const std::string& line, bool commas_group) {
  std::vector<Token> tokens;
  std::size_t cell = 0;
  for (std::size_t at = 0; at < line.size();) {
    if (!is_digit(line[at]) && !is_letter(line[at])) {
      cell += std::string_view(",;|\t").find(line[at++]) != std::string_view::npos ? 1 : 0;
      continue;
    }
    Token token{at, at, cell, is_digit(line[at])};
    at = token.end = token.is_number ? scan_number(line, at, commas_group, token.text)
                                     : scan_word(line, at, token.text);
    token.spelling = line.substr(token.begin, token.end - token.begin);
    if (!token.is_number) token.unit = unit_named(token.text, token.spelling);
    tokens.push_back(std::move(token));
  }
  return tokens;
}

}  // namespace bwprobe
