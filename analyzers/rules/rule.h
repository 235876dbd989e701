#pragma once

#include <fmt/format.h>

#include <limits>
#include <optional>
#include <vector>

#include "analyzers/diagnosis.h"
#include "analyzers/finding.h"
#include "analyzers/kernels/gain.h"
#include "analyzers/rules/program.h"
#include "text/units.h"

namespace bwprobe::rules {

// Host time that is less of a hot region than this is not worth a finding.
inline constexpr double kNoticeableShareOfRegion = 0.05;

// A printed figure that a finding shows to be false.
struct Correction {
  const Claim* claim;
  std::optional<double> true_value;
  bool is_of_work_alone = false;  // It rests on the GPU's own times, which tracing leaves alone.
};

// A finding about the program, with what it accounts for.
struct Lead {
  Finding finding;
  std::vector<Correction> corrections;
  std::vector<const KernelProfile*> explains;  // These get no cause of their own.
  std::vector<const SpanFacts*>
      explained_spans;                    // Their figures are true, and need no other cause.
  std::map<const Work*, double> saves;    // Nanoseconds of each step.
  std::vector<const Read*> spared_reads;  // Those that its fix does away with.
};

// What the rules before one have left to it.
struct Unclaimed {
  std::vector<const Claim*> claims;    // Those in whose spans none has found a fault.
  std::set<const Work*> avoided_work;  // Of the step: their fixes do away with it.
};

struct ProgramRule {
  std::string id;
  std::vector<Lead> (*check)(const Program&, const Unclaimed&);
  std::vector<View> needs;         // Beside the timeline.
  bool is_about_the_step = false;  // So it is asked for each process that has a step of its own.
  // For a fault that can come and go while the program's counted calls stay the same.
  double Interruptions::*shows_in = nullptr;
  double stray_count = 0;  // By how much that differs between runs of one program.
};

// From this gain on, even code that is written as most code is gets a warning.
inline constexpr double kClearlyWorthwhile = 1.4;

// For a fix that needs what no view can show.
inline constexpr double kNeverAWarning = std::numeric_limits<double>::infinity();

// Without stalls or addresses, such code may be slow for another reason, such as its arithmetic.
inline double gain_to_warn_of_ordinary_code(const KernelProfile& kernel) {
  return kernel.stalls && kernel.group->addresses != nullptr ? kClearlyWorthwhile : 2;
}

// A general finding's estimate is rough, so with less to gain it is not even a note.
inline constexpr double kLeastGeneralGain = 1.25;

// What may be slowing one kernel down. Its level follows from its gain.
struct Cause {
  Finding finding;
  Relief relief;
  std::string symptom;  // A clause for another cause's evidence, if this one loses to it.
  // Good code has this shape too, so with less to gain it is not even a note.
  double least_gain = 0;
  double gain_to_warn = kWorthwhile;
  bool is_beyond_caller = false;  // No other layout of the data would mend it, only other code.
  bool holds_in_triton = false;  // Its fix does, so the rule's `fix_in_triton` does not replace it.
};

// What a replay may change in a launch, to see whether that alone mends the fault.
enum class Reshape : std::uint8_t { kNothing, kGrid, kBlock };

struct KernelRule {
  std::string id;
  std::optional<Cause> (*check)(const KernelProfile&);
  Resources lowers;                  // The others' times stay, and bound the gain.
  bool is_about_the_grid = false;    // So it says nothing of the kernel's other launch shapes.
  bool is_about_the_launch = false;  // Rather than the code, whose faults often show in it.
  bool is_mended_by_host = false;    // So no edit of the kernel can be checked for it.
  bool is_general = false;  // It may be only the symptom of another rule's fault on its line.
  Reshape reshapes = Reshape::kNothing;
  std::vector<View> needs;
  std::string_view fix_in_triton;   // Where a kernel has no threads or vector types to change.
  std::string_view fix_for_caller;  // Of a library's kernel. Without one, that gets no finding.
};

#define RULE(Kind, name) extern const Kind name;
#include "analyzers/rules/list.h"
#undef RULE

}  // namespace bwprobe::rules
