#include "analyzers/replay/output_check.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "text/names.h"
#include "text/units.h"

namespace bwprobe {
namespace {

// Two 16-bit values read as one f32 differ by up to 1/128 even if one of them is quite wrong.
double most_rounding(NumberType type) { return bytes_of(type) == 2 ? 0.02 : 1e-4; }

std::string describe_mismatch(const Mismatch& one, NumberType type, const SavedLaunch& launch) {
  const auto spelt = [&](std::uint64_t bits) {
    return fmt::format("{:.{}g} (0x{:0{}x})", value_of(type, bits), 2 * bytes_of(type) + 1, bits,
                       2 * bytes_of(type));
  };
  return fmt::format("{}: {}, not {}", describe_address(one.address, launch), spelt(one.found),
                     spelt(one.expected));
}

std::string tolerance_for(double error, NumberType type) {
  return fmt::format("--tolerance {}={:.0e}", name_of(type), 2 * error);
}

}  // namespace

std::string describe_address(std::uint64_t address, const SavedLaunch& launch) {
  constexpr std::uint64_t kFarthestPast = std::uint64_t{4} << 20;
  // Of the saved memory that leads up to it without a gap.
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  for (const Region& region : launch.regions) {
    if (region.address > address) break;
    if (!region.variable.empty() && address < region.end())
      return fmt::format("byte {} of {}", address - region.address, demangle(region.variable));
    if (region.address != end) start = region.address;
    end = region.end();
  }
  std::string place = fmt::format("address {:#x}", address);
  for (std::size_t i = 0; i < launch.parameters.size() && address < end + kFarthestPast; ++i) {
    const std::string& parameter = launch.parameters[i];
    for (std::size_t at = 0; at + 8 <= parameter.size(); at += 8) {
      std::uint64_t pointer = 0;
      std::memcpy(&pointer, &parameter[at], 8);
      if (pointer < start || pointer > address || pointer >= end) continue;
      start = pointer + 1;
      place = fmt::format("byte {} of {}parameter {}", address - pointer,
                          parameter.size() == 8 ? "" : "a buffer in ", i + 1);
    }
  }
  return place;
}

std::string describe_output(const ReplayOutcome& outcome, const Tolerance& tolerance) {
  const Difference& edited = outcome.edited;
  if (edited.count == 0)
    return edited.tolerated == 0 ? "Same output" : "Same output, within the tolerance";
  const std::string how_many = format_count(edited.count, "value");
  if (outcome.original.count > 0 && edited.stray == 0) {
    return fmt::format("The output differs in {}, but the original also differs from itself{}",
                       how_many, tolerance.is_given ? " by more than the tolerance" : "");
  }
  return fmt::format("The output differs in {}", how_many);
}

std::vector<std::string> explain_output(const ReplayOutcome& outcome, const Tolerance& tolerance,
                                        const SavedLaunch& launch) {
  const Difference& original = outcome.original;
  const Difference& edited = outcome.edited;
  const NumberType type = tolerance.type;
  std::vector<std::string> sentences;
  if (edited.count > 0) {
    sentences.push_back(fmt::format("Read as {}, the first is at {}.", name_of(type),
                                    describe_mismatch(edited.first, type, launch)));
    if (edited.worst.address != edited.first.address)
      sentences.push_back("The worst is at " + describe_mismatch(edited.worst, type, launch) + ".");
  } else if (edited.tolerated > 0) {
    sentences.push_back(fmt::format("The bits differ in {}, by a relative error of {:.2g} at most.",
                                    format_count(edited.tolerated, "value"), edited.largest_error));
  }
  if (edited.stray > 0) {
    sentences.push_back(fmt::format("It changes {} in memory that the original does not write.",
                                    format_count(edited.stray, "value")));
  }
  if (edited.unwritten > 0) {
    sentences.push_back(fmt::format("It leaves out {} that the original writes.",
                                    format_count(edited.unwritten, "value")));
  }
  if (original.varies) {
    sentences.push_back(fmt::format(
        "The original does not give the same bits each time{}: it differs from itself in {}, by a "
        "relative error of up to {:.2g}.",
        launch.has_atomics ? ", as the order of its atomics varies" : "",
        format_count(original.count + original.tolerated, "value"), original.largest_error));
  } else if (edited.varies) {
    sentences.emplace_back(
        "The edit does not give the same bits each time, though the original does: it has a race, "
        "or float atomics.");
  }
  if (edited.count > 0 && edited.stray == 0 && edited.largest_error <= most_rounding(type)) {
    sentences.push_back(fmt::format(
        "No relative error is above {:.2g}. If these are {} and that is only rounding, accept it "
        "with {}.",
        edited.largest_error, name_of(type), tolerance_for(edited.largest_error, type)));
  }
  return sentences;
}

}  // namespace bwprobe
