#pragma once

#include <mutex>
#include <unordered_map>
#include <unordered_set>

#include "capture/encoding.h"
#include "probe/guest/spool.h"
#include "probe/journal/budget.h"
#include "probe/journal/records.h"

namespace bwprobe::probe {

// Appends to the process's journal, and decides which calls it gets. A long loop would fill it with
// the same calls, so only those soon after something new are admitted.
class JournalWriter {
 public:
  static constexpr std::uint64_t kMostBytes = 256 << 20;
  // Three of the longest steps that are followed.
  static constexpr std::uint64_t kCallsAfterNewSite = 64'000;
  static constexpr std::uint64_t kCallsAfterNewShape = 64;

  JournalWriter(const std::string& path, journal::Budget& budget) : spool_(path), budget_(budget) {}

  // Takes hashes of a call's place in the program, and of its size. Gives how many such calls it
  // has admitted, with this one; 0 if it is not admitted.
  std::uint64_t admit(std::uint64_t site, std::uint64_t shape) {
    const std::lock_guard lock(mutex_);
    if (is_full_) return 0;
    std::uint64_t& count = shapes_[site * 0x9e3779b97f4a7c15 + shape];
    if (count == 0)
      credit_ = std::max(credit_.load(),
                         sites_.insert(site).second ? kCallsAfterNewSite : kCallsAfterNewShape);
    if (credit_ == 0) return 0;
    --credit_;
    return ++count;
  }

  [[nodiscard]] bool is_admitting() const { return credit_ > 0 && !is_full_; }

  // False if it was not written.
  template <class Record>
  bool append(const Record& record) {
    constexpr std::uint64_t kBudgetUnit = 1 << 20;
    const std::lock_guard lock(mutex_);
    if (is_full_) return false;
    encoded_.clear();
    encoding::put_record(encoded_, record);
    for (written_ += encoded_.size();
         written_ > budgeted_ && budgeted_ < kMostBytes && budget_.take(kBudgetUnit, false);)
      budgeted_ += kBudgetUnit;
    is_full_ = written_ > budgeted_ || !spool_.append(encoded_);
    return !is_full_;
  }

  // For what completes earlier records, which a full journal still needs.
  void append_even_if_full(const journal::Contents& contents) {
    const std::lock_guard lock(mutex_);
    spool_.append(encoding::ShortRecord(contents).bytes());
  }

 private:
  std::mutex mutex_;  // Never held during a call to the driver, which calls us under its own locks.
  guest::Spool spool_;
  journal::Budget& budget_;
  std::string encoded_;
  std::uint64_t written_ = 0;
  std::uint64_t budgeted_ = 0;
  std::atomic<bool> is_full_ = false;
  std::atomic<std::uint64_t> credit_ = 0;
  std::unordered_set<std::uint64_t> sites_;
  std::unordered_map<std::uint64_t, std::uint64_t> shapes_;
};

}  // namespace bwprobe::probe
