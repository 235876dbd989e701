#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "analyzers/diagnosis.h"

namespace bwprobe::charting {

// The keys of a diagnosis's findings, by what they are about.
class FindingIndex {
 public:
  explicit FindingIndex(const Diagnosis& diagnosis);

  // The one that this kernel's row gives as its verdict; empty if there is none.
  [[nodiscard]] const std::string& cause_of(const std::string& kernel, const std::string& range,
                                            const KernelShape& shape) const;
  [[nodiscard]] const std::vector<std::string>& about(const std::string& kernel,
                                                      const std::string& range) const;
  [[nodiscard]] const std::vector<std::string>& at(const Location& location) const;

 private:
  std::map<std::tuple<std::string, std::string, Dim3, Dim3>, std::string> causes_;
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> by_kernel_;
  std::map<std::tuple<std::string, std::uint32_t, std::string>, std::vector<std::string>>
      by_location_;
};

}  // namespace bwprobe::charting
