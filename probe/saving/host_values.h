#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "probe/journal/records.h"

namespace bwprobe::probe {

// What the host writes to counters and flags in pinned memory, which kernels use in place. No call
// shows that, and what such memory holds at the end is no stand-in. The host has a safe moment to
// write only after it has waited, so the change from then until the next launch is its own.
class HostValues {
 public:
  void add(const journal::Allocation& allocation) {
    constexpr std::uint64_t kLargest = 512;
    constexpr std::size_t kMost = 16;
    const std::lock_guard lock(mutex_);
    if (allocation.size > kLargest || values_.size() >= kMost) return;
    values_[allocation.address] = {std::string(allocation.size, 0)};
    has_any_ = true;
  }

  // Before it is freed; or, without an address, before all may be.
  void remove(std::optional<std::uint64_t> address = std::nullopt) {
    const std::lock_guard lock(mutex_);
    address ? void(values_.erase(*address)) : values_.clear();
    has_any_ = !values_.empty();
  }

  // For a journal that begins anew.
  void begin_afresh() {
    for_each([](const char*, Value& value) { value.is_new = value.is_hosts = true; });
  }

  void after_wait() {
    for_each([](const char* memory, Value& value) {
      if (!std::exchange(value.is_hosts, true)) value.bytes.assign(memory, value.bytes.size());
    });
  }

  // For a copy or a memset to this address, which a replay makes again.
  void after_write(std::uint64_t address) {
    for_each([&](const char* memory, Value& value) {
      if (address - reinterpret_cast<std::uint64_t>(memory) < value.bytes.size())
        value.is_new = value.is_hosts = false;
    });
  }

  void before_launch() {
    for_each([](const char* memory, Value& value) {
      const std::string_view now(memory, value.bytes.size());
      if (!value.is_hosts || now == value.bytes) return;
      value.bytes = now;
      value.is_new = true;
    });
  }

  // What a replay must write before the launch with these parameters.
  std::vector<journal::Copy> take_for(std::string_view parameters) {
    std::vector<journal::Copy> writes;
    for_each([&](const char* memory, Value& value) {
      const auto address = reinterpret_cast<std::uint64_t>(memory);
      journal::for_each_word(parameters, [&](std::uint64_t word, std::size_t) {
        if (word - address >= value.bytes.size()) return;
        value.is_hosts = false;
        if (std::exchange(value.is_new, false))
          writes.push_back({.to = {address}, .width = value.bytes.size(), .bytes = value.bytes});
      });
    });
    return writes;
  }

 private:
  struct Value {
    std::string bytes;
    bool is_new = true;    // The journal lacks those.
    bool is_hosts = true;  // No work that may write it is under way.
  };

  template <class Visit>
  void for_each(Visit visit) {
    if (!has_any_) return;
    const std::lock_guard lock(mutex_);
    for (auto& [address, value] : values_) visit(reinterpret_cast<const char*>(address), value);
  }

  std::atomic<bool> has_any_ = false;
  std::mutex mutex_;
  std::map<std::uint64_t, Value> values_;
};

}  // namespace bwprobe::probe
