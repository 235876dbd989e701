#pragma once

#include <map>

#include "analyzers/account.h"
#include "analyzers/kernels/kernel_profile.h"

namespace bwprobe {

// How some time is shared among the lines of one kernel, and among mechanisms. It holds weights, in
// any unit.
class Ledger {
 public:
  explicit Ledger(const KernelProfile& kernel) : kernel_(&kernel) {}

  void add(Mechanism mechanism, double weight, const std::optional<Location>& location);
  void add(Mechanism mechanism, double weight, const Instruction& instruction);
  // For a kernel whose stalls were sampled.
  void add_op(Mechanism mechanism, double weight, std::uint32_t op);
  // Adds the other's entries, scaled to this sum. If it has none, the kernel as a whole gets it.
  void add_scaled(const Ledger& other, double sum, Mechanism if_empty);

  [[nodiscard]] double sum() const { return sum_; }
  [[nodiscard]] double share_of(Mechanism mechanism) const;
  // With the weights as times, the most first.
  [[nodiscard]] std::vector<AccountRow> rows() const;

 private:
  // The file and line, and the caller's.
  using Key = std::tuple<Mechanism, std::string, std::uint32_t, std::string, std::uint32_t>;
  struct Entry {
    AccountRow row;
    std::map<std::string_view, double> callees;
  };

  Entry& entry_for(Mechanism mechanism, const std::optional<Location>& location,
                   const std::optional<Location>& caller);

  const KernelProfile* kernel_;
  std::map<Key, Entry> entries_;
  double sum_ = 0;
};

}  // namespace bwprobe
