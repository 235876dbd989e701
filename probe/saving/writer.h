#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <unordered_set>
#include <utility>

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

  // With `has_windows`, each window has a journal of its own, which begins with the code, the
  // objects and the graphs that the program has by then.
  JournalWriter(std::string path, journal::Budget& budget, bool has_windows)
      : path_(std::move(path)), budget_(budget), has_windows_(has_windows) {}

  void open() {
    const std::lock_guard lock(mutex_);
    spool_.emplace(path_);
    budget_.taken -= static_cast<std::int64_t>(std::exchange(budgeted_, 0));
    written_ = credit_ = 0;
    sites_.clear();
    shapes_.clear();
    is_full_ = has_lost_what_lasts_;
    is_open_ = true;
  }

  // After the allocations, which a texture may name.
  void write_what_lasts() {
    const std::lock_guard lock(mutex_);
    for (const auto& [graph, records] : lasting_) write(records);
  }

  void close() {
    const std::lock_guard lock(mutex_);
    is_open_ = false;
    credit_ = 0;
    spool_.reset();
  }

  [[nodiscard]] bool is_open() const { return is_open_; }

  void forget_graph(std::uint64_t graph) {
    const std::lock_guard lock(mutex_);
    if (const auto gone = lasting_.extract(graph)) lasting_bytes_ -= gone.mapped().size();
  }

  // Takes hashes of a call's place in the program, and of its size. Gives how many such calls it
  // has admitted, with this one; 0 if it is not admitted.
  std::uint64_t admit(std::uint64_t site, std::uint64_t shape) {
    const std::lock_guard lock(mutex_);
    if (is_full_ || !is_open_) return 0;
    std::uint64_t& count = shapes_[site * 0x9e3779b97f4a7c15 + shape];
    if (count == 0)
      credit_ = std::max(credit_.load(),
                         sites_.insert(site).second ? kCallsAfterNewSite : kCallsAfterNewShape);
    if (credit_ == 0) return 0;
    --credit_;
    return ++count;
  }

  [[nodiscard]] bool is_admitting() const { return credit_ > 0 && !is_full_; }

  // False if the journal is full. Outside a window, only what lasts is kept.
  template <class Record>
  bool append(const Record& record) {
    const std::optional<std::uint64_t> owner = has_windows_ ? owner_of(record) : std::nullopt;
    if (!owner && !is_open_) return true;
    const std::lock_guard lock(mutex_);
    encoded_.clear();
    encoding::put_record(encoded_, record);
    has_lost_what_lasts_ |= owner && lasting_bytes_ + encoded_.size() > kMostLastingBytes;
    if (owner && !has_lost_what_lasts_) {
      lasting_[*owner] += encoded_;
      lasting_bytes_ += encoded_.size();
    }
    const bool serves_later_windows =
        has_windows_ && (owner || std::is_same_v<Record, journal::Allocation>);
    return !is_open_ || write(encoded_) || serves_later_windows;
  }

  // For what completes earlier records, which a full journal still needs.
  void append_even_if_full(const journal::Contents& contents) {
    const std::lock_guard lock(mutex_);
    if (spool_) spool_->append(encoding::ShortRecord(contents).bytes());
  }

 private:
  static constexpr std::uint64_t kMostLastingBytes = 64 << 20;

  // The graph that it is a part of, or 0 for the process. Empty if it is of one window only.
  template <class Record>
  static std::optional<std::uint64_t> owner_of(const Record& record) {
    using namespace journal;
    if constexpr (std::is_same_v<Record, journal::Allocation> || std::is_same_v<Record, Free> ||
                  std::is_same_v<Record, GraphLaunch>) {
      return std::nullopt;
    } else if constexpr (std::is_same_v<Record, GraphChange>) {
      return record.graph;
    } else if constexpr (requires { record.origin; }) {
      return record.origin.graph != 0 ? std::optional(record.origin.graph) : std::nullopt;
    } else {
      return 0;
    }
  }

  bool write(std::string_view records) {
    constexpr std::uint64_t kBudgetUnit = 1 << 20;
    if (is_full_ || !spool_) return false;
    for (written_ += records.size();
         written_ > budgeted_ && budgeted_ < kMostBytes && budget_.take(kBudgetUnit, false);)
      budgeted_ += kBudgetUnit;
    is_full_ = written_ > budgeted_ || !spool_->append(records);
    return !is_full_;
  }

  std::mutex mutex_;  // Never held during a call to the driver, which calls us under its own locks.
  std::string path_;
  std::optional<guest::Spool> spool_;
  journal::Budget& budget_;
  bool has_windows_;
  std::map<std::uint64_t, std::string> lasting_;  // By their owners.
  std::uint64_t lasting_bytes_ = 0;
  bool has_lost_what_lasts_ = false;
  std::string encoded_;
  std::uint64_t written_ = 0;
  std::uint64_t budgeted_ = 0;
  std::atomic<bool> is_open_ = false;
  std::atomic<bool> is_full_ = false;
  std::atomic<std::uint64_t> credit_ = 0;
  std::unordered_set<std::uint64_t> sites_;
  std::unordered_map<std::uint64_t, std::uint64_t> shapes_;
};

}  // namespace bwprobe::probe
