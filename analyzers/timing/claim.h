#pragma once

#include <array>
#include <optional>

#include "analyzers/timing/figures.h"
#include "analyzers/timing/span_facts.h"

namespace bwprobe {

// A kernel moves a few bytes that no one counts, such as its partial sums.
inline constexpr double kByteTolerance = 0.004;

// A printed figure, traced to the spans that it was made from.
struct Claim {
  Figure figure;  // With its quantity and scale settled.
  const SpanFacts* facts = nullptr;
  double divisor = 1;      // Of a time.
  double chance = 1;       // That an unrelated figure would have matched as well.
  bool is_proven = false;  // By that, or by where and how it was printed.
  double slip = 1;  // The time that it stands for, over the one measured: 1000 for ms taken as s.

  [[nodiscard]] bool is_bandwidth() const { return figure.quantity == Quantity::kBandwidth; }
  // In nanoseconds or GB/s.
  [[nodiscard]] double printed() const { return figure.value * figure.scale; }
  // What would have been printed, in the right unit, had the spans measured this long.
  [[nodiscard]] double printed_for(double measured) const;
  // The same, for a report. A bandwidth that the card cannot do from where the data was is counted
  // again by the bytes that had to move, and is empty if those are unknown.
  [[nodiscard]] std::optional<double> true_value(double time) const;
  // For a bandwidth that counts other bytes than were asked for.
  [[nodiscard]] std::optional<double> true_value_recounted() const;
  // The bytes that a bandwidth counts, over the bytes that were moved. Empty if those are unknown.
  [[nodiscard]] std::optional<double> byte_ratio() const;
  [[nodiscard]] bool has_byte_ratio(double ratio) const;
  // Whether a bandwidth counts each byte once, though its kernels ask for some of them again.
  [[nodiscard]] bool counts_useful_bytes() const;
};

// The ways to miscount a bandwidth's bytes by an exact factor.
struct Miscount {
  double ratio;
  bool is_binary;  // 1024 was used for 1000.
};
inline constexpr double kGigabytesAsGibibytes = 1e9 / 0x1p30;
inline constexpr auto kMiscounts = std::to_array<Miscount>({{kGigabytesAsGibibytes, true},
                                                            {1e6 / 0x1p20, true},
                                                            {1e3 / 0x1p10, true},
                                                            {0x1p30 / 1e9, true},
                                                            {0.5, false},
                                                            {0.5e9 / 0x1p30, false},
                                                            {2, false}});

}  // namespace bwprobe
