#pragma once

#include <optional>
#include <string>
#include <vector>

namespace bwprobe::cli {

// The known word that this one is the start of, or a slip or two away from.
std::optional<std::string> likely_meant(const std::string& typed,
                                        const std::vector<std::string>& known);

}  // namespace bwprobe::cli
