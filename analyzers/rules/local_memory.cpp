#include "analyzers/kernels/saved_registers.h"
#include "analyzers/rules/wording.h"

namespace bwprobe::rules {
namespace {

constexpr double kNoticeableShareOfData = 0.25;
constexpr double kWordsInSector = 8;
constexpr std::uint64_t kStaticSharedBytes = 48 << 10;
constexpr std::uint32_t kMostRegisters = 255;
constexpr std::uint32_t kMostBytesInRegisters = 512;
constexpr double kLeftIfUnknown = 0.5;
// It is written back, fetched again, and evicts as much real data.
constexpr double kTripsOfASpill = 3;
// A sine is about 30 instructions, and 120 more where its argument is large.
constexpr double kInstructionsOfFastPath = 0.2;

// A spill runs about as often as the sampled instruction nearest to it.
double estimated_lanes(const KernelProfile& kernel, const Instruction& spill) {
  const auto distance = [&](const InstructionStats& stats) {
    return std::max(stats.instruction->offset, spill.offset) -
           std::min(stats.instruction->offset, spill.offset);
  };
  return std::ranges::min_element(kernel.instructions, {}, distance)->lanes;
}

// The Sanitizer API reports no spills, so what it saw of local memory is an array or a struct.
struct Variables {
  const InstructionStats* indexed = nullptr;  // The busiest access whose address varied.
  const InstructionStats* read = nullptr;     // The busiest load.
  double bytes = 0;
  double bytes_of_whole_warps = 0;  // As the counters have them, whichever lanes take part.
};

Variables variables_of(const KernelProfile& kernel) {
  Variables found;
  for (const InstructionStats& stats : kernel.instructions) {
    if (!stats.is(Space::kLocal)) continue;
    const auto keep_busier = [&](const InstructionStats*& kept) {
      if (kept == nullptr || stats.lanes > kept->lanes) kept = &stats;
    };
    if (stats.highest > stats.lowest) keep_busier(found.indexed);
    if (stats.is(Operation::kLoad)) keep_busier(found.read);
    found.bytes += stats.lanes * stats.instruction->width;
    found.bytes_of_whole_warps += stats.requests * kWarpSize * stats.instruction->width;
  }
  return found;
}

// The slow path of sin, cos and tan has no lines of its own. It multiplies by the digits of 2/pi,
// in a short loop that loads them from a table of a few words and keeps each product.
bool reduces_an_angle(const KernelProfile& kernel, const InstructionStats& local) {
  constexpr double kLargestTable = 256;
  constexpr std::uint64_t kLongestLoop = 24 * kOpBytes;
  return std::ranges::any_of(kernel.arrays, [&](const ArrayTraffic& array) {
    const InstructionStats& load = *array.accesses[0];
    const auto keeps_its_product = [&](const InstructionStats& store) {
      return store.is(Space::kLocal) && store.is(Operation::kStore) &&
             store.requests == load.requests && store.highest > store.lowest &&
             store.instruction->offset - load.instruction->offset < kLongestLoop;
    };
    return array.is_read && array.size <= kLargestTable && load.highest > load.lowest &&
           load.lane_stride.value_or(0) == 0 && load.index_source == nullptr &&
           load.instruction->location == local.instruction->location &&
           std::ranges::any_of(kernel.instructions, keeps_its_product);
  });
}

std::vector<Location> lines_with_local_memory(const KernelProfile& kernel) {
  std::vector<Location> lines;
  if (kernel.group->addresses == nullptr) {
    for (const AccountRow& row : kernel.account.rows) {
      if (row.mechanism == Mechanism::kLocalMemory)
        lines.push_back(row.location.value_or(Location{}));
    }
    return lines;
  }
  for (const Instruction& instruction : kernel.group->addresses->local_instructions)
    lines.push_back(kernel.location_of(instruction).value_or(Location{}));
  return lines;
}

std::optional<double> counted_bytes(const KernelProfile& kernel, double width) {
  const auto loads = kernel.metric(Metric::kLocalLoads);
  const auto stores = kernel.metric(Metric::kLocalStores);
  return loads && stores ? std::optional((*loads + *stores) * kWarpSize * width) : std::nullopt;
}

bool fits_shared(const KernelProfile& kernel) {
  return kernel.group->addresses->local_bytes * kernel.shape().block.count() <= kStaticSharedBytes;
}

bool fits_nowhere(const KernelProfile& kernel) {
  return !fits_shared(kernel) && kernel.group->addresses->local_bytes > kMostBytesInRegisters;
}

// As a table of constants is. Of any other large array, nothing shows that it could be smaller.
bool is_filled_once(const KernelProfile& kernel) {
  return std::ranges::none_of(kernel.instructions, [&](const InstructionStats& stats) {
    return stats.is(Space::kLocal) && stats.is(Operation::kStore) &&
           (stats.highest > stats.lowest || stats.lanes > 2 * kernel.threads());
  });
}

const char* fix_for_array(const KernelProfile& kernel, const InstructionStats* indexed) {
  if (fits_nowhere(kernel))
    return "it is too large for registers or shared memory. If it is a table of constants, declare "
           "it static const; otherwise keep only the elements that are still needed, and index "
           "them with constants.";
  // Selecting by an index that is looked up takes instructions for every element.
  if (indexed != nullptr && indexed->index_source != nullptr && fits_shared(kernel))
    return "move the array to shared memory, with a column for each thread: array[index][thread].";
  return "index the array with constants, by unrolling or selecting; or move it to shared or "
         "constant memory.";
}

void blame_calls(const KernelProfile& kernel, const std::string& traffic, Finding& finding,
                 Relief& relief) {
  // The time of a function that was compiled apart is known only as that of its calls.
  for (const AccountRow& row : kernel.account.rows) {
    if (row.mechanism == Mechanism::kUnknown && row.location) relief.lines.push_back(*row.location);
  }
  finding.title = title_in(kernel, "registers saved at calls");
  finding.evidence = {
      "This function is not inlined, so each call saves its caller's registers in local memory.",
      traffic};
  finding.fix =
      "let the compiler inline it: call it directly, not through a pointer or as a virtual "
      "function; and define it in its caller's file without __noinline__, or build with -dlto. "
      "If it calls itself, make that a loop.";
}

std::optional<Cause> local_memory(const KernelProfile& kernel) {
  const AddressSample* sample = kernel.group->addresses;
  const Instruction* busiest = nullptr;
  std::map<std::uint32_t, double> by_line;
  double most = 0;
  double estimate = 0;
  double lanes = 0;
  if (sample != nullptr && !kernel.instructions.empty()) {
    for (const Instruction& instruction : sample->local_instructions) {
      const double bytes = estimated_lanes(kernel, instruction) * instruction.width;
      estimate += bytes;
      lanes += bytes / instruction.width;
      const double on_line = by_line[instruction.location.line] += bytes;
      if (on_line > most) std::tie(busiest, most) = std::pair(&instruction, on_line);
    }
  }
  const std::optional<double> counted =
      counted_bytes(kernel, lanes > 0 ? estimate / lanes : sizeof(float));
  const Variables variables = variables_of(kernel);
  const InstructionStats* indexed = variables.indexed;
  // In an unrolled loop, an index that all threads share gives each load a single address.
  const bool is_mostly_seen =
      counted ? 2 * variables.bytes_of_whole_warps > *counted : 2 * variables.bytes > estimate;
  const InstructionStats* array = indexed == nullptr && is_mostly_seen ? variables.read : indexed;
  const bool is_for_calls = mostly_restores_registers(kernel);
  if (is_for_calls) array = indexed = nullptr;
  // sin and printf keep a few words there, on paths that seldom run, which only counters can tell.
  constexpr std::uint32_t kFrameOfSlowPaths = 48;
  const bool is_plausible = counted || indexed != nullptr ||
                            (sample != nullptr && sample->local_bytes > kFrameOfSlowPaths);
  const double bytes = counted.value_or(estimate);
  if (!is_plausible || bytes == 0 ||
      bytes < kNoticeableShareOfData * kernel.traffic->useful.total())
    return std::nullopt;

  Finding finding = about_kernel(kernel, array != nullptr    ? "array in local memory"
                                         : sample != nullptr ? "register spills"
                                                             : "local memory");
  if (const Instruction* where = array != nullptr ? array->instruction : busiest)
    finding.location = kernel.location_of(*where);
  else if (const AccountRow* row = kernel.account.largest_row_of(Mechanism::kLocalMemory))
    finding.location = row->location;
  const std::string traffic =
      fmt::format("That moves about {} through the caches, beside {} of real data.",
                  format_bytes(bytes), format_bytes(kernel.traffic->useful.total()));
  // At worst each byte goes all the way to DRAM, and costs a whole sector if lanes index apart.
  const double trips = indexed != nullptr ? kWordsInSector : kTripsOfASpill;
  Relief relief{.gives_threads_more = true,
                .lines = lines_with_local_memory(kernel),
                .waste = Waste{.dram_bytes = trips * bytes}};
  const bool is_of_a_sine = indexed != nullptr && sample->local_bytes <= kFrameOfSlowPaths &&
                            reduces_an_angle(kernel, *indexed);
  if (is_of_a_sine) {
    relief = {.also_lowers = kArithmetic,
              .only_partly = kArithmetic,
              .their_share = kInstructionsOfFastPath};
    finding.title = title_in(kernel, "large arguments to a sine or cosine");
    finding.evidence = {
        "For large arguments, sin, cos and tan take a slow path that works in local memory.",
        traffic};
    finding.fix = "keep the argument within a few periods, or use sinpif and cospif.";
  } else if (is_for_calls) {
    blame_calls(kernel, traffic, finding, relief);
  } else if (array != nullptr) {
    if (kernel.is_deep_in_library(*array)) return std::nullopt;
    finding.evidence = {
        indexed != nullptr
            ? fmt::format("This {} indexes a per-thread array at run time, so it lives in memory, "
                          "not in registers. A thread has {} bytes there.",
                          noun_of(indexed->instruction->operation), sample->local_bytes)
            : fmt::format("This load reads a per-thread array that is indexed at run time, or "
                          "whose address is taken, so it lives in memory, not in registers. A "
                          "thread has {} bytes there.",
                          sample->local_bytes),
        traffic};
    finding.fix = fix_for_array(kernel, indexed);
    if (fits_nowhere(kernel) && !is_filled_once(kernel)) relief.share_of_launch = kLeftIfUnknown;
  } else if (sample == nullptr && kernel.shape().registers < kMostRegisters) {
    finding.evidence = {
        "It keeps values in local memory. Without its addresses, spills cannot be told from "
        "arrays.",
        traffic};
    finding.fix =
        "compile with -Xptxas -v. If that shows spills, relax __launch_bounds__ or -maxrregcount; "
        "if only a stack frame, make the per-thread arrays smaller, and index them with constants.";
    relief.share_of_launch = kLeftIfUnknown;
  } else {
    finding.evidence = {
        fmt::format("The kernel has {} registers a thread, and spills{} to local memory.",
                    kernel.shape().registers,
                    sample == nullptr ? "" : " " + format_count(sample->local_bytes, "byte")),
        traffic};
    const bool is_capped = kernel.shape().registers < kMostRegisters;
    finding.fix =
        is_capped ? "relax __launch_bounds__ or -maxrregcount, or keep fewer values alive at once."
                  : "a thread can have no more registers, so keep fewer values alive at once: "
                    "unroll less, or give each thread less.";
  }
  finding.is_certain = counted || indexed != nullptr;
  finding.measurements = {{"local_bytes", bytes}, {"registers", kernel.shape().registers}};
  Cause cause{.finding = finding, .relief = relief, .holds_in_triton = is_of_a_sine};
  if (array != nullptr && fits_nowhere(kernel))
    cause.gain_to_warn = is_filled_once(kernel) ? kClearlyWorthwhile : kNeverAWarning;
  return cause;
}

}  // namespace

const KernelRule kLocalMemory{
    .id = "local-memory",
    .check = local_memory,
    .lowers = kMemoryPath,
    .fix_in_triton = "lower BLOCK or raise num_warps, so that each thread holds fewer elements."};

}  // namespace bwprobe::rules
