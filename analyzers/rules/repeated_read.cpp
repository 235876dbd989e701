#include "analyzers/rules/rereads.h"

namespace bwprobe::rules {
namespace {

constexpr double kFewestReads = 1.4;
constexpr std::uint64_t kFewestLanes = 8;
constexpr double kLeastRepeated = 0.2;

struct Repeat {
  const Instruction* first = nullptr;
  const Instruction* again = nullptr;
};

// A warp that loads the very bytes which another of its instructions has loaded or stored could
// have kept them. A stencil's neighbours and a matrix product's operands are other warps' as well.
std::optional<Repeat> find_repeat(const KernelProfile& kernel) {
  const AddressSample& sample = *kernel.group->addresses;
  std::map<std::pair<std::uint32_t, std::uint32_t>, double>
      repeats;  // Bytes, by the two instructions.
  double loaded = 0;
  double repeated = 0;
  std::map<std::uint64_t, std::set<std::uint64_t>> blocks_at;
  for (const WarpTrace& warp : sample.warps) {
    for (const InstructionTrace& trace : warp.traces)
      blocks_at[trace.requests[0].first].insert(warp.block);
  }
  // Two of these meet only where the data has it so.
  std::set<std::uint32_t> gathers;
  for (const InstructionStats& stats : kernel.instructions) {
    if (stats.is_gather) gathers.insert(stats.index);
  }
  for (const WarpTrace& warp : sample.warps) {
    std::map<std::pair<std::uint64_t, std::uint32_t>, std::uint32_t>
        first_user;  // By address and lanes.
    for (const InstructionTrace& trace : warp.traces) {
      const Instruction& instruction = sample.instructions[trace.instruction];
      const Request& request = trace.requests[0];
      if (instruction.space != Space::kGlobal || blocks_at[request.first].size() > 1 ||
          std::ranges::count(request.steps, 0) == std::ssize(request.steps)) {
        continue;
      }
      const auto [earlier, is_new] =
          first_user.try_emplace({request.first, request.lanes}, trace.instruction);
      if (instruction.operation != Operation::kLoad) continue;
      const double bytes = static_cast<double>(trace.active_lanes) * instruction.width;
      loaded += bytes;
      // A few lanes that each look at an element again make no pass over the block's data.
      if (!is_new && !gathers.contains(trace.instruction) &&
          trace.active_lanes >= kFewestLanes * trace.executions) {
        repeated += bytes;
        repeats[{earlier->second, trace.instruction}] += bytes;
      }
    }
  }
  if (repeats.empty() || repeated < kLeastRepeated * loaded) return std::nullopt;
  const auto& [first, again] =
      std::ranges::max_element(repeats, {}, [](const auto& entry) { return entry.second; })->first;
  return Repeat{&sample.instructions[first], &sample.instructions[again]};
}

// The same threads go over their data again, and it would fit in their block.
std::optional<Cause> in_passes(const KernelProfile& kernel) {
  const KernelTraffic& traffic = *kernel.traffic;
  const double reads = traffic.requested.read / traffic.useful.read;
  const double bytes_of_block =
      traffic.useful.read / static_cast<double>(kernel.shape().grid.count());
  const double room = kernel.device->shared_bytes_per_sm + 4.0 * kernel.device->registers_per_sm;
  // Reads that L1 serves cost little. Those that go on to L2 and DRAM are what the fix saves.
  const double from_l2 = kSectorBytes * kernel.metric(Metric::kL2ReadSectors).value_or(0);
  const bool leaves_the_sm = traffic.is_counted ? from_l2 >= kFewestReads * traffic.useful.read
                                                : bytes_of_block * kernel.occupancy.blocks_per_sm >
                                                      kernel.device->shared_bytes_per_sm;
  if (reads < kFewestReads || bytes_of_block > room / 2 || !leaves_the_sm) return std::nullopt;
  const std::optional<Repeat> repeat = find_repeat(kernel);
  if (!repeat) return std::nullopt;

  Finding finding = about_kernel(kernel, "repeated read");
  finding.location = kernel.location_of(*repeat->again);
  const Location& first = repeat->first->location;
  finding.evidence = {fmt::format(
      "This load fetches again what the same threads {} {}: the kernel reads {} for {} of input.",
      repeat->first->operation == Operation::kLoad ? "loaded" : "stored",
      first.has_line() ? fmt::format("on line {}", first.line) : "earlier",
      format_bytes(traffic.requested.read), format_bytes(traffic.useful.read))};
  const double dram = kernel.metric(Metric::kDramReadBytes).value_or(0) +
                      kernel.metric(Metric::kDramWriteBytes).value_or(0);
  const bool reaches_dram = dram > kWorthwhile * traffic.useful.total();
  if (reaches_dram) {
    finding.evidence.push_back(
        fmt::format("The caches do not hold it that long: DRAM moves {} where {} would do.",
                    format_bytes(dram), format_bytes(traffic.useful.total())));
  }
  finding.fix =
      "load a block's data once, with 16-byte loads, and keep it in registers or shared memory "
      "between the passes.";
  if (kernel.is_triton())
    finding.fix = "make BLOCK a whole row, with more num_warps, and load it once.";
  finding.measurements = {{"requested_bytes", traffic.requested.read},
                          {"distinct_bytes", traffic.useful.read}};
  Accesses accesses;
  for (const ArrayTraffic& array : kernel.arrays) {
    // Stores that waste their sectors would still do so.
    if (array.is_read || array.moved < kFewestReads * array.requested)
      std::ranges::copy(array.accesses, std::back_inserter(accesses));
  }
  // An SM that then holds one block loads and computes in turn.
  const bool takes_turns = 2 * bytes_of_block > kernel.device->shared_bytes_per_sm;
  const double in_turn = (kernel.memory_floor + kernel.arithmetic_floor()) / kernel.time;
  return Cause{
      .finding = finding,
      .relief = {.gives_threads_more = true,
                 .share_of_launch = takes_turns ? in_turn : 0,
                 .lines = lines_of(kernel, accesses),
                 .keeps_accesses = !reaches_dram},
      .symptom = fmt::format("it loads {:.1f} times the bytes of its input", reads),
      .gain_to_warn = reaches_dram || !traffic.is_counted ? kWorthwhile : kClearlyWorthwhile};
}

std::optional<Cause> repeated_read(const KernelProfile& kernel) {
  if (!kernel.traffic->is_measured || kernel.traffic->useful.read <= 0) return std::nullopt;
  // A few dependent loads take so long, however many bytes they bring.
  if (kernel.traffic->requested.read / kernel.ceiling < kernel.ceilings.ramp_ns())
    return std::nullopt;
  if (std::optional<Cause> cause = in_passes(kernel)) return cause;
  const auto left_by = [](const std::optional<Cause>& cause) {
    return cause ? cause->relief.share_of_launch : 1;
  };
  return std::ranges::min(rereads_of_global_memory(kernel, find_repeat(kernel).has_value()),
                          rereads_of_shared_memory(kernel), {}, left_by);
}

}  // namespace

const KernelRule kRepeatedRead{.id = "repeated-read",
                               .check = repeated_read,
                               .lowers = kMemoryPath | kBookkeeping,
                               .needs = {View::kAddresses}};

}  // namespace bwprobe::rules
