#include "analyzers/replay/output_check.h"

#include <fmt/format.h>

#include <fmt/ranges.h>
#include <array>

#include "analyzers/replay/buffers.h"
#include "text/names.h"
#include "text/units.h"

namespace bwprobe {
namespace {

using Buffers = std::vector<SavedBuffer>;
using Sentences = std::vector<std::string>;

// What a long sum in another order gives, or a few steps in 16 bits.
double usual_rounding(NumberType type) {
  return type == NumberType::kF64   ? 1e-12
         : type == NumberType::kF32 ? 3e-5
         : type == NumberType::kF16 ? 4e-3
                                    : 3e-2;
}

bool is_usual_rounding(const Difference& one) {
  return is_float(one.type) && one.largest_against_size <= usual_rounding(one.type);
}

std::uint64_t sum_of(const std::vector<Difference>& differences, std::uint64_t Difference::*part) {
  std::uint64_t sum = 0;
  for (const Difference& one : differences) sum += one.*part;
  return sum;
}

std::string at_line(const Location& location) {
  return location.has_line() ? ", at " + short_place(location) : "";
}

std::string describe_values(const Mismatch& one, const Difference& in) {
  const NumberType type = in.is_of_sum ? NumberType::kF64 : in.type;
  const auto spelt = [&](std::uint64_t bits) {
    if (type == NumberType::kBits) return fmt::format("{:#010x}", bits);
    if (type == NumberType::kU64) return fmt::format("{}", bits);
    if (type == NumberType::kI64) return fmt::format("{}", static_cast<std::int64_t>(bits));
    return fmt::format("{:.{}g}", value_of(type, bits),
                       is_float(type) ? 2 * bytes_of(in.type) + 1 : 17);
  };
  return fmt::format("{}, not {}", spelt(one.found), spelt(one.expected));
}

void explain(const Difference& one, const Buffers& buffers, Sentences& sentences) {
  const SavedBuffer& buffer = buffers.at(one.buffer);
  const auto at = [&](const Mismatch& value) {
    return fmt::format("{}: {}", describe_address(value.address, buffers),
                       describe_values(value, one));
  };
  if (one.is_of_sum) {
    sentences.push_back(fmt::format("The sum of {} is {}: an error of {:.2g} of its size.",
                                    name_of(buffer), describe_values(one.first, one),
                                    one.largest_against_size));
    return;
  }
  std::string text = fmt::format("In {}, read as {}, {} {}{}.", name_of(buffer), name_of(one.type),
                                 format_count(one.count > 0 ? one.count : one.tolerated, "value"),
                                 one.count + one.tolerated == 1 ? "differs" : "differ",
                                 one.count > 0 ? "" : " within the tolerance");
  if (one.count > 0) text += " The first is at " + at(one.first) + '.';
  if (one.count > 0 && one.worst.address != one.first.address)
    text += " The worst is at " + at(one.worst) + '.';
  sentences.push_back(text);
  if (is_float(one.type) && std::isfinite(one.largest_absolute)) {
    sentences.push_back(fmt::format(
        "The largest error is {:.2g} and the RMS error {:.2g}, in values of size {:.3g}. The "
        "largest relative error is {:.2g}, or {:.2g} if no value counts as smaller than that size.",
        one.largest_absolute, one.rms_error, one.size, one.largest_relative,
        one.largest_against_size));
  } else if (one.type == NumberType::kBits) {
    sentences.push_back(fmt::format(
        "Its type is not known, so no tolerance applies. Give it, as with --type {}=f32.",
        buffer.id));
  }
}

void explain_accesses(const Check& check, const Buffers& buffers, Sentences& sentences) {
  const auto add = [&](const Missteps& some, const char* verb, const char* which) {
    if (some.bytes == 0) return;
    sentences.push_back(fmt::format("It {} {} {}{}. The first is {}.", verb,
                                    format_count(some.bytes, "byte"), which, at_line(some.location),
                                    describe_address(some.address, buffers)));
  };
  add(check.stray, "writes", "that the original does not");
  add(check.unwritten, "leaves out", "that the original writes");
  add(check.outside, "reads", "outside the program's buffers");
  if (check.outside_shared.bytes > 0)
    sentences.push_back(fmt::format("It goes past the end of its shared memory{}.",
                                    at_line(check.outside_shared.location)));
  if (check.race > Race::kNotChecked) {
    const bool is_in_warp = check.race == Race::kInWarp;
    sentences.push_back(
        fmt::format("Two {} use the same shared memory with no {} between them, and one writes "
                    "it{}. If the kernel orders them in another way, pass --allow-races.",
                    is_in_warp ? "threads of a warp" : "warps",
                    is_in_warp ? "__syncwarp()" : "__syncthreads()", at_line(check.race_location)));
  }
  if (check.race == Race::kNotChecked) {
    sentences.emplace_back(
        "Races in shared memory were not checked: it has mbarriers or barriers for a part of the "
        "block, or the original has a race too.");
  }
  if (!check.has_wrong_access())
    add(check.overread, "reads", "that the original does not, inside this launch's allocations");
  // Within a tolerance, a term that is left out can pass for rounding.
  if (check.may_be_rounding() && !check.differences.empty())
    add(check.unread, "never reads", "that the original reads");
}

const char* words_for(Data data) {
  constexpr std::array kWords = {"the saved data", "random data in the same range",
                                 "data with both signs, zeros and ties",
                                 "far larger and smaller data"};
  return kWords.at(static_cast<std::size_t>(data));
}

void offer_tolerance(const Check& check, const Check& original, Sentences& sentences) {
  std::vector<std::string> flags;
  for (const Tolerance& tolerance : passing_tolerances(check, original))
    flags.push_back("--tolerance " + describe(tolerance));
  if (flags.empty() || check.is_right()) return;
  sentences.push_back(
      fmt::format("{} {}.",
                  std::ranges::all_of(check.differences, is_usual_rounding)
                      ? "That can be rounding. Accept it with"
                      : "That is more than another order of the arithmetic gives. If the edit is "
                        "meant to compute in fewer bits, accept it with",
                  fmt::join(flags, " ")));
}

}  // namespace

Sameness sameness_of(const Check& check, const ReplayOutcome& outcome) {
  if (check.failure != ReplayFailure::kNone) return Sameness::kFailed;
  if (outcome.is_erratic() ? check.has_wrong_access() : !check.is_right())
    return Sameness::kDiffers;
  return outcome.can_prove() ? Sameness::kSame : Sameness::kUnproved;
}

bool differs_only_by_rounding(const Check& check) {
  return check.failure == ReplayFailure::kNone && !check.has_wrong_access() &&
         check.unread.bytes == 0 && std::ranges::all_of(check.differences, is_usual_rounding);
}

double largest_error_of(const Check& check) {
  double largest = 0;
  for (const Difference& one : check.differences)
    largest = std::max(largest, one.largest_against_size);
  return largest;
}

std::vector<Tolerance> passing_tolerances(const Check& check, const Check& original) {
  constexpr double kMargin = 2;
  constexpr double kLeast = 1e-16;
  // Beyond this factor, the relative errors are those of values near zero.
  constexpr double kNearZero = 10;
  if (check.differences.empty() || !check.may_be_rounding()) return {};
  std::map<NumberType, Difference> largest;
  for (const Check* side : {&check, &original}) {
    for (const Difference& one : side->differences) {
      if (!one.may_be_rounding()) continue;
      Difference& all = largest[one.type];
      all.largest_against_size =
          std::max({all.largest_against_size, one.largest_against_size, kLeast});
      if (one.data != Data::kSaved) continue;
      all.largest_relative = std::max(all.largest_relative, one.largest_relative);
      all.size = std::max(all.size, one.size);
    }
  }
  const auto in_one_digit = [](double error) {
    const double unit = std::pow(10, std::floor(std::log10(kMargin * error)));
    return std::ceil(kMargin * error / unit) * unit;
  };
  std::vector<Tolerance> tolerances;
  for (const auto& [type, all] : largest) {
    const double error = all.largest_against_size;
    const bool needs_absolute =
        all.size > 0 && all.largest_relative > std::min(kNearZero * error, kMostRounding);
    tolerances.push_back(
        needs_absolute ? Tolerance{type, in_one_digit(error), in_one_digit(error * all.size)}
                       : Tolerance{type, in_one_digit(std::max(error, all.largest_relative))});
  }
  return tolerances;
}

std::string describe(const Tolerance& tolerance) {
  return fmt::format("{}={:.0e}", name_of(tolerance.type), tolerance.relative) +
         (tolerance.absolute > 0 ? fmt::format(",{:.0e}", tolerance.absolute) : "");
}

std::vector<Difference> leading_differences(const Check& check) {
  const auto& all = check.differences;
  // An error that is no rounding says more than one that may be, whatever data shows it.
  const auto lead = std::ranges::max_element(all, {}, [](const Difference& one) {
    return std::pair(one.count > 0, !one.may_be_rounding());
  });
  std::vector<Difference> leading;
  std::ranges::copy_if(all, std::back_inserter(leading), [&](const Difference& one) {
    return one.data == lead->data && (one.count > 0) == (lead->count > 0);
  });
  return leading;
}

std::string describe_output(const Check& check, const ReplayOutcome& outcome) {
  switch (sameness_of(check, outcome)) {
    case Sameness::kFailed:
      return check.message;
    case Sameness::kUnproved:
      return "Nothing was proved about the output";
    case Sameness::kSame:
      return check.differences.empty() ? "Same output" : "Same output, within the tolerance";
    case Sameness::kDiffers:
      break;
  }
  const std::vector<Difference> leading = leading_differences(check);
  if (check.race > Race::kNotChecked) return "The edit has a race in shared memory";
  if (const std::uint64_t count = sum_of(leading, &Difference::count); count > 0) {
    std::string text = fmt::format("The output differs in {}{}", format_count(count, "value"),
                                   leading[0].data == Data::kSaved ? "" : " on other data");
    if (check.has_wrong_access()) return text;
    const bool is_like_original = !outcome.original.is_right() && check.may_be_rounding();
    return text +
           (check.may_be_rounding()
                ? fmt::format(", by {:.1e} of its size", largest_error_of(check))
                : "") +
           (is_like_original ? ", but the original also differs from itself" : "");
  }
  return check.stray.bytes > 0       ? "The edit writes where the original does not"
         : check.unwritten.bytes > 0 ? "The edit leaves out stores of the original"
                                     : "The edit goes out of bounds";
}

std::string why_unproved(const ReplayOutcome& outcome, const Buffers& buffers) {
  if (outcome.can_prove()) return "";
  if (outcome.is_erratic())
    return "the original gives other results each time; if only their order varies, --sum compares "
           "their total";
  const char* other =
      outcome.original.data.size() > 1 ? "" : ", and the original fails or varies on other data";
  return (outcome.changes_nothing ? "the launch writes no new number"
                                  : fmt::format("{} holds one value throughout",
                                                name_of(buffers.at(outcome.uniform_buffers[0])))) +
         other + "; save a launch with other data";
}

Sentences explain_output(const Check& check, const ReplayOutcome& outcome, const Buffers& buffers) {
  constexpr std::size_t kMostBuffers = 4;
  Sentences sentences;
  if (sameness_of(check, outcome) == Sameness::kUnproved)
    sentences.push_back(
        fmt::format("A wrong edit might pass as well: {}.", why_unproved(outcome, buffers)));
  const std::vector<Difference> leading = leading_differences(check);
  const bool is_wrong_on_other_data =
      !leading.empty() && leading[0].count > 0 && leading[0].data != Data::kSaved;
  if (is_wrong_on_other_data) {
    sentences.push_back(
        fmt::format("The saved data does not show it, but {} does. If the program never has such "
                    "data, --keep names what must stay as it was saved.",
                    words_for(leading[0].data)));
  }
  for (std::size_t i = 0; i < std::min(leading.size(), kMostBuffers); ++i)
    explain(leading[i], buffers, sentences);
  explain_accesses(check, buffers, sentences);
  if (const Check& original = outcome.original; original.varies) {
    sentences.push_back(
        fmt::format("The original does not give the same bits each time: it differs from itself by "
                    "up to {:.2g} of the size of its output.",
                    largest_error_of(original)));
  } else if (check.varies && check.race <= Race::kNotChecked) {
    sentences.emplace_back(
        "The edit does not give the same bits each time, though the original does: it has a race, "
        "or float atomics.");
  }
  offer_tolerance(check, outcome.original, sentences);
  return sentences;
}

}  // namespace bwprobe
