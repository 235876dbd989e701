#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analyzers/analysis.h"
#include "capture/error.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "reports/pages.h"
#include "reports/text.h"

namespace bwprobe::cli {

int explain(const Options& options) {
  std::vector<std::string> ids = finding_ids();
  if (options.operands.empty()) {
    std::string list;
    for (const std::string& id : ids)
      list += reports::wrap(fmt::format("{:<28}", id), reports::summary_of(id));
    deliver(options, list);
    return kDiagnosed;
  }
  const std::string& wanted = options.operands[0];
  if (std::ranges::count(ids, wanted) == 0) {
    std::erase_if(ids, [&](const std::string& id) { return id.find(wanted) == std::string::npos; });
    throw InputError(fmt::format("there is no finding {}; {}", wanted,
                                 ids.empty()
                                     ? "`bwprobe explain` lists them"
                                     : fmt::format("did you mean {}?", fmt::join(ids, " or "))));
  }
  deliver(options, reports::page_of(wanted));
  return kDiagnosed;
}

}  // namespace bwprobe::cli
