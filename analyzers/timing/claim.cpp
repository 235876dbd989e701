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
  return is_bandwidth() ? printed() * facts->window->measured / std::max(measured, 1.0)
                        : measured / divisor;
}

std::optional<double> Claim::true_value(double time) const {
  return is_bandwidth() ? within_reach(printed_for(time), *facts, time) : printed_for(time);
}

std::optional<double> Claim::true_value_recounted() const {
  if (!byte_ratio()) return std::nullopt;
  return within_reach(facts->window->bytes / facts->time_alone, *facts, facts->time_alone);
}

std::optional<double> Claim::byte_ratio() const {
  if (!is_bandwidth() || facts->window->bytes <= 0) return std::nullopt;
  return printed() * facts->window->measured / facts->window->bytes;
}

bool Claim::has_byte_ratio(double ratio) const {
  const std::optional<double> found = byte_ratio();
  return found && std::abs(*found / ratio - 1) <= kByteTolerance + figure.step / figure.value;
}

}  // namespace bwprobe
