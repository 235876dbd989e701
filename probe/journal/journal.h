#pragma once

#include <deque>
#include <map>
#include <memory>
#include <variant>
#include <vector>

#include "probe/journal/records.h"
#include "probe/mapped_file.h"

namespace bwprobe::journal {

using Entry = std::variant<Variable, Limit, Allocation, Free, Launch, Copy, Memset, Object>;
using Entries = std::vector<const Entry*>;

// What one call did. A graph's nodes are in an order in which they can run one by one.
struct Step {
  std::uint32_t call = 0;  // 0 if it gave the GPU no work.
  std::uint32_t device = 0;
  std::shared_ptr<const Entries> entries;
};

// A journal as it is replayed: kernels have their code, graphs their nodes, and each input the best
// data that was saved for it.
class Journal {
 public:
  explicit Journal(std::string path);

  [[nodiscard]] const std::vector<Step>& steps() const { return steps_; }
  [[nodiscard]] const std::deque<Entry>& entries() const { return entries_; }
  [[nodiscard]] const Kernel& kernel(std::uint32_t id) const { return kernels_.at(id); }
  // Those that have a kernel that was launched.
  [[nodiscard]] std::size_t count_modules() const;
  // Empty if the file is missing.
  [[nodiscard]] std::string_view data(std::uint32_t number);
  // The copy whose data an input is to get: itself, or one that stands in. Null if there is none.
  [[nodiscard]] const Copy* source_of(const Copy& input) const;

 private:
  class Reader;

  std::string path_;
  std::deque<Entry> entries_;
  std::vector<Step> steps_;
  std::map<std::uint32_t, Kernel> kernels_;
  std::map<std::uint32_t, probe::MappedFile> files_;
  std::map<const Copy*, const Copy*> sources_;
};

}  // namespace bwprobe::journal
