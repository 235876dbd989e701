#pragma once

#include <map>

#include "reports/html/markup.h"

namespace bwprobe::reports::html {

// A row for each kernel, those that lose most time first, and the links between rows and findings.
class KernelList {
 public:
  explicit KernelList(const Diagnosis& diagnosis);

  [[nodiscard]] Markup rows() const;
  // To the rows that the finding with this index is about.
  [[nodiscard]] Markup links_from(std::size_t finding) const;

  static std::string anchor_of_finding(std::size_t index) {
    return fmt::format("finding-{}", index + 1);
  }

 private:
  [[nodiscard]] Markup row(std::size_t index) const;

  const Diagnosis& diagnosis_;
  std::vector<KernelTotal> kernels_;
  std::size_t shown_;
  std::vector<std::string> names_;
  std::vector<std::set<std::size_t>> findings_of_kernel_;
  std::map<std::size_t, std::vector<std::size_t>> kernels_of_finding_;
};

}  // namespace bwprobe::reports::html
