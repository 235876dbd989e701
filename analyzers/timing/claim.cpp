#include "analyzers/timing/claim.h"

#include <cmath>

namespace bwprobe {
namespace {

std::optional<double> within_reach(double bandwidth, const SpanFacts& facts, double time) {
  const double most = facts.most_bandwidth();
  if (bandwidth <= most) return bandwidth;
  const std::optional<double> useful = facts.useful_bytes();
  if (!useful || *useful > most * time) return std::nullopt;
  return *useful / time;
}

}  // namespace

double Claim::printed_for(double measured) const {
  return is_bandwidth() ? slip * printed() * facts->window->measured / std::max(measured, 1.0)
                        : measured / divisor;
}

std::optional<double> Claim::true_value(double time) const {
  return is_bandwidth() ? within_reach(printed_for(time), *facts, time) : printed_for(time);
}

std::optional<double> Claim::true_value_recounted() const {
  if (!byte_ratio()) return std::nullopt;
  const double bytes =
      std::min(facts->useful_bytes().value_or(facts->window->bytes), facts->window->bytes);
  return within_reach(bytes / facts->time_alone, *facts, facts->time_alone);
}

std::optional<double> Claim::byte_ratio() const {
  if (!is_bandwidth() || facts->window->bytes <= 0) return std::nullopt;
  return printed() * facts->window->measured / facts->window->bytes;
}

bool Claim::has_byte_ratio(double ratio) const {
  const std::optional<double> found = byte_ratio();
  return found && std::abs(*found / ratio - 1) <= kByteTolerance + figure.step / figure.value;
}

bool Claim::counts_useful_bytes() const {
  constexpr double kCountingError = 0.015;
  const std::optional<double> useful = facts->useful_bytes();
  return is_bandwidth() && useful && *useful < (1 - kCountingError) * facts->window->bytes &&
         std::abs(printed() * facts->window->measured - *useful) <= kCountingError * *useful;
}

}  // namespace bwprobe
