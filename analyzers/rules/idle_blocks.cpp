#include "analyzers/rules/wording.h"

namespace bwprobe::rules {
namespace {

constexpr double kMostWorkingBlocks = 0.5;
constexpr double kLeastStarting = 0.4;

// A search also writes from few blocks, but all of them read data of their own.
bool others_read_only_scalars(const AddressSample& sample) {
  std::set<std::uint64_t> writers;
  std::set<std::uint64_t> readers;
  for (const WarpTrace& warp : sample.warps) {
    for (const InstructionTrace& trace : warp.traces) {
      const Instruction& instruction = sample.instructions[trace.instruction];
      if (instruction.space != Space::kGlobal) continue;
      if (instruction.operation != Operation::kLoad) writers.insert(warp.block);
      if (global_cost(trace.requests[0], instruction.width).bytes > kSectorBytes ||
          trace.executions > 1)
        readers.insert(warp.block);
    }
  }
  return std::ranges::includes(writers, readers);
}

std::optional<Cause> idle_blocks(const KernelProfile& kernel) {
  if (!kernel.traffic->is_measured) return std::nullopt;
  const AddressSample& sample = *kernel.group->addresses;
  const auto blocks = static_cast<double>(kernel.shape().grid.count());
  const double working = static_cast<double>(sample.footprint.writing_blocks) / blocks;
  const double starting = kernel.costs[Resource::kBlockStarts];
  if (working == 0 || working > kMostWorkingBlocks || starting < kLeastStarting * kernel.time ||
      !others_read_only_scalars(sample)) {
    return std::nullopt;
  }
  Finding finding = about_kernel(kernel, "idle blocks");
  finding.location = kernel.launch_location();
  finding.evidence = {fmt::format(
      "{} of its {} leave without doing anything, and just to start them all takes this GPU {}.",
      format_percent(1 - working), format_count(kernel.shape().grid.count(), "block"),
      format_time(starting))};
  finding.fix =
      "size the grid for the work that there is or, if only the GPU knows that, let a small grid "
      "loop over it.";
  finding.measurements = {{"blocks", blocks}, {"working_blocks", working * blocks}};
  return Cause{.finding = finding,
               .relief = {.gives_threads_more = true,
                          .only_partly = {Resource::kBlockStarts},
                          .their_share = working,
                          .waste = Waste{.blocks = blocks}}};
}

}  // namespace

const KernelRule kIdleBlocks{
    .id = "idle-blocks",
    .check = idle_blocks,
    .lowers = kBookkeeping | Resources{Resource::kBlockStarts, Resource::kL1, Resource::kConstant},
    .is_about_the_launch = true,
    .reshapes = Reshape::kGrid,
    .needs = {View::kAddresses}};

}  // namespace bwprobe::rules
