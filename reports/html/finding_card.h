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
  Markup figure;  // Between the evidence and the fix.
  Markup links;
};

Markup finding_card(const Finding& finding, const Recording& recording,
                    const std::string& link_base, const CardExtras& extras);

Markup gap_list(const std::vector<Gap>& gaps);

}  // namespace bwprobe::reports::html
