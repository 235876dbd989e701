#include "reports/pages.h"

#include <string>

namespace bwprobe::embedded {
std::string_view pages();
}

namespace bwprobe::reports {

std::string_view page_of(std::string_view id) {
  // The build joins the pages, each behind a form feed.
  const std::string_view all = embedded::pages();
  const std::size_t start = all.find("\f# " + std::string(id) + "\n");
  if (start == std::string_view::npos) return {};
  const std::string_view rest = all.substr(start + 1);
  return rest.substr(0, rest.find('\f'));
}

std::string_view summary_of(std::string_view id) {
  const std::string_view page = page_of(id);
  if (page.empty()) return {};
  const std::string_view body = page.substr(page.find("\n\n") + 2);
  return body.substr(0, body.find('\n'));
}

}  // namespace bwprobe::reports
