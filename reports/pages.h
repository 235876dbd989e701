#pragma once

#include <string_view>

namespace bwprobe::reports {

// A finding's page from docs/findings, as Markdown. Empty for an unknown id.
std::string_view page_of(std::string_view id);

// The one sentence under its heading.
std::string_view summary_of(std::string_view id);

}  // namespace bwprobe::reports
