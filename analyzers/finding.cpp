#include "analyzers/finding.h"

#include <fmt/format.h>

namespace bwprobe {

std::string key_of(const Finding& finding) {
  const Location at = finding.location.value_or(Location{});
  return fmt::format("{}\n{}\n{}:{}", finding.id, finding.title,
                     at.has_line() ? at.file : at.function, at.line);
}

}  // namespace bwprobe
