#include "analyzers/judgement/gate.h"

#include <algorithm>

#include "analyzers/text/names.h"

namespace bwprobe {

bool Accepted::covers(const Finding& finding) const {
  return finding.id == id &&
         (kernel.empty() || (finding.kernel && is_called(*finding.kernel, kernel)));
}

bool is_accepted(const Finding& finding, const std::vector<Accepted>& accepted) {
  return std::ranges::any_of(accepted, [&](const Accepted& one) { return one.covers(finding); });
}

}  // namespace bwprobe
