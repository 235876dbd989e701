#include "analyzers/kernels/ledger.h"

#include "capture/library_code.h"
#include "text/names.h"

namespace bwprobe {
namespace {

// The compiler's own subroutines have names such as "__cuda_sm20_div_rn_f64_full".
std::string readable_callee(std::string_view symbol) {
  if (symbol.find("_div_") != std::string_view::npos) return "a division";
  if (symbol.find("_rem_") != std::string_view::npos) return "a remainder";
  if (symbol.find("trig_reduction") != std::string_view::npos) return "a sine or cosine";
  for (const char* function : {"rsqrt", "sqrt", "rcp", "pow"}) {
    if (symbol.starts_with("__") && symbol.find(function) != std::string_view::npos)
      return function;
  }
  return bare_name(kernel_name(std::string(symbol)));
}

}  // namespace

Ledger::Entry& Ledger::entry_for(Mechanism mechanism, const std::optional<Location>& location,
                                 const std::optional<Location>& caller) {
  const Location none;
  const Location& at = location ? *location : none;
  const Location& from = caller ? *caller : none;
  const auto [entry, is_new] =
      entries_.try_emplace({mechanism, at.file, at.line, from.file, from.line});
  if (is_new) entry->second.row = {.mechanism = mechanism, .location = location, .caller = caller};
  return entry->second;
}

void Ledger::add(Mechanism mechanism, double weight, const std::optional<Location>& location) {
  if (weight <= 0) return;
  entry_for(mechanism, location, std::nullopt).row.time += weight;
  sum_ += weight;
}

void Ledger::add(Mechanism mechanism, double weight, const Instruction& instruction) {
  const std::uint64_t op = instruction.offset / kOpBytes;
  if (kernel_->stalls && op < kernel_->stalls->ops().size())
    return add_op(mechanism, weight, static_cast<std::uint32_t>(op));
  add(mechanism, weight, kernel_->location_of(instruction));
}

void Ledger::add_op(Mechanism mechanism, double weight, std::uint32_t op) {
  if (weight <= 0 || !kernel_->stalls) return;
  sum_ += weight;
  for (const auto& [place, callee, share] : kernel_->stalls->origins(op)) {
    const bool has_line = place != nullptr && is_users(place->location);
    // One helper may load several arrays, and only its caller tells them apart.
    const bool needs_caller =
        has_line && mechanism <= Mechanism::kMemoryLatency && place->caller.has_line();
    Entry& entry = entry_for(
        mechanism,
        has_line ? Location{place->location.file, place->location.line, "", place->location.text}
                 : kernel_->location(),
        needs_caller ? std::optional(place->caller) : std::nullopt);
    entry.row.time += weight * share;
    if (!callee.empty() && kernel_->stalls->is_deep_in_library(op))
      entry.callees[callee] += weight * share;
  }
}

void Ledger::add_scaled(const Ledger& other, double sum, Mechanism if_empty) {
  if (other.sum_ <= 0 || sum <= 0) return add(if_empty, sum, kernel_->location());
  sum_ += sum;
  const double scale = sum / other.sum_;
  for (const auto& [key, from] : other.entries_) {
    Entry& to = entry_for(from.row.mechanism, from.row.location, from.row.caller);
    to.row.time += scale * from.row.time;
    for (const auto& [callee, weight] : from.callees) to.callees[callee] += scale * weight;
  }
}

double Ledger::share_of(Mechanism mechanism) const {
  double share = 0;
  for (const auto& [key, entry] : entries_)
    share += entry.row.mechanism == mechanism ? entry.row.time / sum_ : 0;
  return share;
}

std::vector<AccountRow> Ledger::rows() const {
  std::vector<AccountRow> rows;
  for (const auto& [key, entry] : entries_) {
    AccountRow& row = rows.emplace_back(entry.row);
    for (const auto& [callee, weight] : entry.callees) {
      if (2 * weight > row.time) row.callee = readable_callee(callee);
    }
  }
  std::ranges::stable_sort(rows, std::greater(), &AccountRow::time);
  return rows;
}

}  // namespace bwprobe
