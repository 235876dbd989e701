#include "analyzers/judgement/gate.h"

#include <algorithm>

#include "analyzers/text/names.h"

namespace bwprobe {

bool Accepted::covers(const Finding& finding) const {
  return finding.id == id &&
         (kernel.empty() || (finding.kernel && is_called(*finding.kernel, kernel)));
}

void accept(Finding& finding, const std::vector<Accepted>& accepted) {
  finding.is_ignored =
      std::ranges::any_of(accepted, [&](const Accepted& one) { return one.covers(finding); });
}

}  // namespace bwprobe
