#include "analyzers/timing/claim.h"

#include <cmath>

namespace bwprobe {

double Claim::printed_for(double measured) const {
  return is_bandwidth() ? printed() * facts->window->measured / std::max(measured, 1.0)
                        : measured / divisor;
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
