#pragma once

#include <vector>

#include "capture/snapshot.h"

namespace bwprobe::probe {

inline constexpr std::uint64_t kGranule = std::uint64_t{2} << 20;
// The driver grants an address that is asked for only in units of this.
inline constexpr std::uint64_t kReservation = std::uint64_t{32} << 20;

struct Span {
  std::uint64_t start;
  std::uint64_t end;
  bool on_host = false;

  [[nodiscard]] std::uint64_t size() const { return end - start; }
  bool operator==(const Span&) const = default;
};

inline Span granules_of(std::uint64_t start, std::uint64_t end, bool on_host) {
  return {start / kGranule * kGranule, (end + kGranule - 1) / kGranule * kGranule, on_host};
}

// In order. Where it can be had, each has a granule to spare at both ends, so that a store just
// outside a buffer is counted and does not fault.
inline std::vector<Span> spans_to_map(const std::vector<Region>& regions) {
  std::vector<Span> spans;
  for (const Region& region : regions) {
    if (!region.variable.empty()) continue;
    const Span own = granules_of(region.address, region.end(), region.on_host);
    if (!spans.empty() && spans.back().on_host == own.on_host && own.start <= spans.back().end) {
      spans.back().end = own.end;
    } else if (const std::uint64_t taken = spans.empty() ? 0 : spans.back().end; own.end > taken) {
      spans.push_back({std::max(own.start, taken), own.end, own.on_host});
    }
  }
  for (std::size_t i = 0; i < spans.size(); ++i) {
    Span& span = spans[i];
    if (span.start % kReservation != 0 && (i == 0 || spans[i - 1].end < span.start))
      span.start -= kGranule;
    if (i + 1 == spans.size() || span.end < spans[i + 1].start) span.end += kGranule;
  }
  return spans;
}

// `mapped` is in the order of the starts.
inline std::vector<Span> spans_to_reserve(const std::vector<Span>& mapped) {
  // One reservation can keep the driver from granting another close to it.
  constexpr std::uint64_t kWidestGap = std::uint64_t{1} << 30;
  std::vector<Span> spans;
  for (const Span& span : mapped) {
    const std::uint64_t start = span.start / kReservation * kReservation;
    if (spans.empty() || start > spans.back().end + kWidestGap) spans.push_back({start, start});
    spans.back().end =
        std::max(spans.back().end, (span.end + kReservation - 1) / kReservation * kReservation);
  }
  return spans;
}

}  // namespace bwprobe::probe
