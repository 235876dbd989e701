#pragma once

#include <map>

#include "reports/html/markup.h"

namespace bwprobe::reports::html {

// A row for each kernel, those that lose most time first. The rest of the page names kernels, and
// marks those that have findings, as this list does.
class KernelList {
 public:
  struct Entry {
    std::string name;
    std::string range;
    std::string anchor;
    std::vector<const Finding*> findings;  // In rank order, as is the next.
    // Of the same line, but with the figures and advice of another instance of its template.
    std::vector<const Finding*> findings_of_others;
    const Finding* fault = nullptr;  // The first that stands, and is not about a timer.
  };

  explicit KernelList(const Diagnosis& diagnosis);

  // Null if the kernel is not shown.
  [[nodiscard]] const Entry* find(const std::string& full_name, const std::string& range) const;
  [[nodiscard]] Markup rows() const;
  // To the rows that the finding is about.
  [[nodiscard]] Markup links_from(const Finding& finding) const;

 private:
  [[nodiscard]] Markup row(std::size_t index) const;

  const Diagnosis& diagnosis_;
  std::vector<KernelTotal> kernels_;
  std::vector<Entry> entries_;  // For the first of those.
  std::map<std::pair<std::string, std::string>, std::size_t> index_of_;
};

}  // namespace bwprobe::reports::html
