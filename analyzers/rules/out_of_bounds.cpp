#include "analyzers/rules/wording.h"

namespace bwprobe::rules {
namespace {

// Memory that we know nothing of, such as the device heap, does not begin this close to a buffer.
constexpr std::uint64_t kJustOutside = 64 << 10;

struct Stray {
  const Instruction* instruction;
  const Allocation* buffer;
  std::uint64_t address;
  std::uint64_t block;
  bool is_looked_up;
};

// The buffer that an instruction works on, and that this address narrowly misses.
const Allocation* missed_buffer(const AddressSample& sample, const InstructionStats& stats,
                                std::uint64_t address) {
  const std::uint32_t width = stats.instruction->width;
  if (allocation_at(sample, address) != nullptr &&
      allocation_at(sample, address + width - 1) != nullptr)
    return nullptr;
  for (const std::uint64_t inside : {stats.lowest, stats.highest}) {
    const Allocation* buffer = allocation_at(sample, inside);
    if (buffer != nullptr && address + kJustOutside >= buffer->address &&
        address < buffer->end() + kJustOutside)
      return buffer;
  }
  return nullptr;
}

bool is_looked_up(const AddressSample& sample, const InstructionStats& stats) {
  const std::uint64_t op = stats.instruction->offset / kOpBytes;
  return op < sample.outline.size() ? sample.outline[op].address_source != 0 : !stats.lane_stride;
}

// A stray store is worse than a stray load.
std::optional<Stray> worst_stray(const KernelProfile& kernel) {
  const AddressSample& sample = *kernel.group->addresses;
  std::optional<Stray> worst;
  for (const WarpTrace& warp : sample.warps) {
    for (const InstructionTrace& trace : warp.traces) {
      const auto stats = std::ranges::lower_bound(kernel.instructions, trace.instruction, {},
                                                  &InstructionStats::index);
      if (stats == kernel.instructions.end() || !stats->is(Space::kGlobal)) continue;
      if (worst &&
          (worst->instruction->operation != Operation::kLoad || stats->is(Operation::kLoad)))
        continue;
      for (const Request& request : trace.requests) {
        for (const std::uint64_t address : request.addresses()) {
          if (const Allocation* buffer = missed_buffer(sample, *stats, address))
            worst = {stats->instruction, buffer, address, warp.block, is_looked_up(sample, *stats)};
        }
      }
    }
  }
  return worst;
}

// Not every upload of a loop is saved, nor memory that the host writes until it is freed. The
// replay then has those of another round, whose indices need not fit this round's sizes.
bool may_have_other_data(const KernelProfile& kernel) {
  const Process& process = *kernel.timeline->process;
  // What an earlier kernel made of such memory is as doubtful, and so is what none has made.
  const auto is_doubtful = [&](const KernelGroup& group) {
    if (group.first_call->start > kernel.group->last_work->call->start) return false;
    return (group.is_left_out && group.shape->name != kernel.shape().name) ||
           (group.addresses != nullptr &&
            std::ranges::any_of(group.addresses->allocations,
                                [](const Allocation& one) { return one.managed || one.on_host; }));
  };
  std::set<std::uint64_t> destinations;
  const auto uploads_again = [&](const Work& work) {
    return std::ranges::count(work.transfers(process), TransferKind::kUpload, &Transfer::kind) >
               0 &&
           !destinations.insert(work.call->object).second;
  };
  return std::ranges::any_of(kernel.timeline->work, uploads_again) ||
         std::ranges::any_of(kernel.timeline->kernels.groups, is_doubtful);
}

std::vector<Lead> out_of_bounds(const Program& program, const Unclaimed&) {
  std::vector<Lead> leads;
  for (const KernelProfile* kernel : program.kernels) {
    const std::optional<Stray> stray =
        kernel->group->addresses == nullptr ? std::nullopt : worst_stray(*kernel);
    if (!stray) continue;
    const bool is_before = stray->address < stray->buffer->address;
    const std::uint64_t distance =
        is_before ? stray->buffer->address - stray->address
                  : stray->address + stray->instruction->width - stray->buffer->end();
    Finding finding = about_kernel(
        *kernel, fmt::format("out-of-bounds {}", noun_of(stray->instruction->operation)));
    finding.severity = Severity::kError;
    finding.location = kernel->location_of(*stray->instruction);
    finding.evidence = {
        fmt::format("In block {} this {} reaches {} {} of a buffer of {} bytes.", stray->block,
                    noun_of(stray->instruction->operation), format_count(distance, "byte"),
                    is_before ? "before the start" : "past the end", stray->buffer->size),
        "Only a few warps were sampled; compute-sanitizer checks them all."};
    finding.fix = is_before ? "guard the index against going below 0."
                  : distance <= stray->instruction->width
                      ? "guard the index: it must be below the size, not equal to it."
                      : "guard the index against the size, with any offset that is added to it.";
    finding.measurements = {{"overrun_bytes", distance}, {"buffer_bytes", stray->buffer->size}};
    Lead& lead = leads.emplace_back(Lead{finding});
    if (stray->is_looked_up && may_have_other_data(*kernel))
      doubt(lead, Severity::kNote,
            "Its index comes from data, and the replay may have had other data than the program.");
  }
  return leads;
}

}  // namespace

const ProgramRule kOutOfBounds{
    .id = "out-of-bounds", .check = out_of_bounds, .needs = {View::kAddresses}};

}  // namespace bwprobe::rules
