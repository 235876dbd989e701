#pragma once

#include <string>

#include "capture/numbers.h"
#include "capture/snapshot.h"

// What is asked of the programs that check and time edits on a snapshot, and what the first saw.
// Neither is ever stored.

namespace bwprobe {

// For the values of one floating-point type.
struct Tolerance {
  NumberType type = NumberType::kF32;
  double relative = 0;
  double absolute = 0;
  BWPROBE_FIELDS(type, relative, absolute)
};

// The saved memory from where one pointer points up to the next, or one variable.
struct SavedBuffer {
  // Each is firmer than the one before. The machine code overrules a hint, such as `float4*`.
  enum class TypedBy : std::uint8_t { kNothing, kHint, kSignature, kUser };

  std::string id;  // "2" for a parameter, "1+8" for a pointer in one, a variable or an address.
  AddressRange extent;
  std::uint64_t origin = 0;  // Where the pointer points, which may be past the extent's start.
  NumberType type = NumberType::kBits;
  TypedBy typed_by = TypedBy::kNothing;
  bool is_kept = false;    // It holds its saved values in every check.
  bool is_summed = false;  // Only the sum of what is written to it counts.
  BWPROBE_FIELDS(id, extent, origin, type, typed_by, is_kept, is_summed)
};

// Another value for a parameter.
struct Scalar {
  std::uint32_t index = 0;
  bool is_real = false;
  double real = 0;
  std::int64_t whole = 0;
  BWPROBE_FIELDS(index, is_real, real, whole)
};

// An edit, or the saved kernel in another launch.
struct Candidate {
  std::string code;        // A cubin or PTX; empty for the saved one.
  std::string code_label;  // That file as the user named it.
  std::string entry;
  LaunchShape shape;
  std::vector<Scalar> scalars;
  bool may_race = false;
  BWPROBE_FIELDS(code, code_label, entry, shape, scalars, may_race)
};

// What the kernels are run on.
enum class Data : std::uint8_t {
  kSaved,
  kSimilar,  // Random, in the range of the saved values.
  kSigned,   // Of both signs, with zeros and ties.
  kWide,     // Far larger and far smaller.
};

// How much of the saved data may be replaced. Less is tried if the original fails on more.
enum class Variety : std::uint8_t { kAll, kPlainFloats, kNone };

struct ReplayJob {
  std::string snapshot;
  std::vector<Candidate> candidates;
  Time limit = 0;  // For three launches in a row.

  std::vector<SavedBuffer> buffers;  // By address.
  std::vector<Tolerance> tolerances;
  std::vector<Scalar> other_scalars;  // For all data but the saved.
  Variety variety = Variety::kAll;

  std::uint32_t rounds = 0;   // Of timing.
  bool restores_all = false;  // Between timed launches, as one may write where it should not.
  BWPROBE_FIELDS(snapshot, candidates, limit, buffers, tolerances, other_scalars, variety, rounds,
                 restores_all)
};

// The NVTX ranges of the timed launches are one of the first two, around one of the others.
inline constexpr const char* kWarmRange = "warm";
inline constexpr const char* kColdRange = "cold";
inline constexpr const char* kOriginalRange = "original";
inline std::string range_of_candidate(std::size_t index) {
  return "edited" + (index == 0 ? "" : std::to_string(index));
}

struct Mismatch {
  std::uint64_t address = 0;  // In the program.
  std::uint64_t found = 0;    // The value's bits, as are the next.
  std::uint64_t expected = 0;
  BWPROBE_FIELDS(address, found, expected)
};

// Beyond this share of the size of the data, an error is no rounding's.
inline constexpr double kMostRounding = 0.1;

// How the values of one type in one buffer differ from the original's, on some data.
struct Difference {
  Data data = Data::kSaved;
  std::uint32_t buffer = 0;
  NumberType type = NumberType::kBits;
  bool is_of_sum = false;    // Then the one value is an f64.
  std::uint64_t values = 0;  // That the original writes.
  double size = 0;           // Their root mean square, unless a few huge ones make that.
  std::uint64_t count = 0;   // Beyond the tolerance.
  std::uint64_t tolerated = 0;
  double largest_absolute = 0;
  double largest_relative = 0;
  double largest_against_size = 0;  // Relative, but no value counts as smaller than `size`.
  double rms_error = 0;
  Mismatch first;
  Mismatch worst;  // Against the size.
  BWPROBE_FIELDS(data, buffer, type, is_of_sum, values, size, count, tolerated, largest_absolute,
                 largest_relative, largest_against_size, rms_error, first, worst)

  [[nodiscard]] bool may_be_rounding() const {
    return is_float(type) && largest_against_size <= kMostRounding;
  }
};

// Accesses that should not be there, or that should and are not.
struct Missteps {
  std::uint64_t bytes = 0;
  std::uint64_t address = 0;  // The lowest.
  Location location;          // Of one of them, if that is known.
  BWPROBE_FIELDS(bytes, address, location)
};

enum class ReplayFailure : std::uint8_t {
  kNone,
  kBadInput,
  kEditFailed,
  kCannotReplay,
  kOtherDataFailed
};

enum class Race : std::uint8_t { kNone, kNotChecked, kInWarp, kBetweenWarps };

// Of the original against what it left in the program, or of a candidate against the original.
struct Check {
  ReplayFailure failure = ReplayFailure::kNone;
  std::string message;
  std::string kernel;  // Mangled.
  bool is_debug_build = false;
  std::vector<Data> data;               // That it ran on.
  std::vector<Difference> differences;  // In the order of the data.
  bool varies = false;                  // From one launch to the next.
  Missteps stray;                       // Writes, where the original has none.
  Missteps unwritten;
  Missteps unread;  // These two are no faults by themselves.
  Missteps overread;
  Missteps outside;         // Reads, beyond every allocation.
  Missteps outside_shared;  // Beyond the block's shared memory.
  Race race = Race::kNone;
  Location race_location;
  BWPROBE_FIELDS(failure, message, kernel, is_debug_build, data, differences, varies, stray,
                 unwritten, unread, overread, outside, outside_shared, race, race_location)

  [[nodiscard]] bool has_wrong_access() const {
    return stray.bytes + unwritten.bytes + outside.bytes + outside_shared.bytes > 0 ||
           race > Race::kNotChecked;
  }
  [[nodiscard]] bool may_be_rounding() const {
    return !has_wrong_access() && std::ranges::all_of(differences, &Difference::may_be_rounding);
  }
  [[nodiscard]] bool is_right() const {
    return failure == ReplayFailure::kNone && !has_wrong_access() &&
           std::ranges::all_of(differences, [](const Difference& one) { return one.count == 0; });
  }
};

struct ReplayOutcome {
  ReplayFailure failure = ReplayFailure::kNone;  // Of all but the candidates.
  std::string message;
  Check original;
  // Why a wrong edit might pass: the launch writes no new number on any of the data, or these
  // buffers hold one value in all of it.
  bool changes_nothing = false;
  std::vector<std::uint32_t> uniform_buffers;
  // It ends with one that faults or hangs, after which the GPU takes no more work.
  std::vector<Check> candidates;
  BWPROBE_FIELDS(failure, message, original, changes_nothing, uniform_buffers, candidates)

  // Whether the original differs from itself by more than rounding, as by the order of its atomics.
  [[nodiscard]] bool is_erratic() const {
    return !original.is_right() && !original.may_be_rounding();
  }
  [[nodiscard]] bool can_prove() const {
    return !changes_nothing && uniform_buffers.empty() && !is_erratic();
  }
};

}  // namespace bwprobe
