#pragma once

#include "analyzers/diagnosis.h"
#include "reports/html/markup.h"

namespace bwprobe::reports::html {

inline constexpr std::size_t kOpenFindings = 3;
inline constexpr std::size_t kMostFindings = 100;

// "file.cu:12", as a link if it can be one.
Markup place(const Location& location, const Recording& recording, const std::string& link_base);

// What a page adds to a card.
struct CardExtras {
  bool is_open = false;
  std::string anchor;
  Markup figure;  // After the fix.
  Markup links;
  // Set if the finding is of an earlier capture: its badge, and the class that colours it.
  std::string_view fate;
  std::string_view tone;
};

// The card of a finding in a report, if it has one. The finding is one of the diagnosis's own.
std::string anchor_of(const Finding& finding, const Diagnosis& diagnosis);
Markup link_to_card(const Finding& finding, const Diagnosis& diagnosis, std::string_view text);
// Its badge, and a link with its title.
Markup mention(const Finding& finding, const Diagnosis& diagnosis);

Markup finding_card(const Finding& finding, const Recording& recording,
                    const std::string& link_base, const CardExtras& extras);

Markup gap_list(const std::vector<Gap>& gaps);

}  // namespace bwprobe::reports::html
