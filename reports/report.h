#pragma once

#include <string>

#include "analyzers/compare/comparison.h"

// The formats that draw no timeline. The same diagnosis, or comparison, always gives the same
// bytes.

namespace bwprobe::reports {

enum class Detail : std::uint8_t {
  kUsual,    // A framework's job gets two screens.
  kFull,     // Every finding in full, and the table of kernels.
  kSources,  // And each kernel's lines.
};

// `width` is the terminal's, or 0 for no limit.
std::string terminal_report(const Diagnosis& diagnosis, bool colour, std::size_t width = 0,
                            Detail detail = Detail::kUsual);
std::string terminal_report(const Comparison& comparison, bool colour, std::size_t width = 0,
                            Detail detail = Detail::kUsual);

// `link_base` is as for link_to(). The report always fits a comment on GitHub.
std::string markdown_report(const Diagnosis& diagnosis, const std::string& link_base = "");
std::string markdown_report(const Comparison& comparison, const std::string& link_base = "");

std::string json_report(const Diagnosis& diagnosis);
std::string json_report(const Comparison& comparison);

std::string sarif_report(const Diagnosis& diagnosis);
// Holds the findings that are there after the change, each marked as new or unchanged.
std::string sarif_report(const Comparison& comparison);

}  // namespace bwprobe::reports
