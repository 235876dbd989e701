#include "probe/checks/tracer.h"

#include "probe/addresses/sanitizer.h"
#include "probe/checks/races.h"
#include "probe/checks/value_flow.h"
#include "probe/cuda/current.h"
#include "probe/cuda/line_table.h"
#include "probe/cuda/machine_code.h"

namespace bwprobe::embedded {
std::string_view check_patch();
}

namespace bwprobe::replay {
namespace {

using probe::DeviceMemory;

constexpr auto kPatches = std::to_array<std::pair<Sanitizer_InstructionId, const char*>>(
    {{SANITIZER_INSTRUCTION_SHARED_MEMORY_ACCESS, "bwprobe_shared_access"},
     {SANITIZER_INSTRUCTION_MATRIX_MEMORY_ACCESS, "bwprobe_matrix_access"},
     {SANITIZER_INSTRUCTION_BARRIER, "bwprobe_barrier"},
     {SANITIZER_INSTRUCTION_CUDA_BARRIER, "bwprobe_cuda_barrier"},
     {SANITIZER_INSTRUCTION_CLUSTER_BARRIER_WAIT, "bwprobe_cluster_barrier"},
     {SANITIZER_INSTRUCTION_SYNCWARP, "bwprobe_warp_sync"},
     {SANITIZER_INSTRUCTION_SHFL, "bwprobe_shuffle"}});

// Gives whether it will see all the kernel's accesses.
bool patch(const Kernel& kernel) {
  for (const auto& [instruction, name] : kPatches)
    BWPROBE_SANITIZER(sanitizerPatchInstructions, instruction, kernel.module(), name);
  const bool sees_bulk_copies = probe::patch_global_accesses(kernel.module());
  BWPROBE_SANITIZER(sanitizerPatchModule, kernel.module());
  return std::ranges::none_of(
      probe::notable_instructions(kernel.cubin(), kernel.name()),
      [&](const auto& found) { return probe::is_unseen(found.second, sees_bulk_copies); });
}

// With the part that the driver keeps at its start.
std::uint32_t shared_bytes_of(const Kernel& kernel) {
  int fixed = 0;
  int reserved = 0;
  BWPROBE_DRIVER(cuFuncGetAttribute, &fixed, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
                 kernel.function());
  BWPROBE_DRIVER(cuDeviceGetAttribute, &reserved,
                 CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK,
                 static_cast<CUdevice>(probe::current_device()));
  return fixed + reserved + kernel.shape().shared_bytes;
}

bool has_shared_swap(const Kernel& kernel) {
  constexpr std::uint64_t kSharedCompareAndSwap = 0x18d;
  bool is_found = false;
  probe::for_each_instruction(kernel.cubin(), kernel.name(),
                              [&](std::uint64_t, const probe::MachineInstruction& code) {
                                is_found = is_found || code.opcode() == kSharedCompareAndSwap;
                              });
  return is_found;
}

}  // namespace

Tracer::Tracer(const Stage& stage)
    : stage_(stage),
      bitmap_bytes_(Memory::bytes_of_a_copy(stage.saved.regions) / 8),
      original_(4 * bitmap_bytes_),
      edit_(2 * bitmap_bytes_) {
  BWPROBE_SANITIZER(sanitizerAddPatches, embedded::check_patch().data(), probe::current_context());
  const SavedLaunch& saved = stage.saved;
  for (std::size_t i = 0; i < saved.regions.size(); ++i) {
    if (const Region& region = saved.regions[i]; region.variable.empty())
      places_.push_back({region.address, region.end(), stage.memory.offset_of(i)});
  }
  auto allocation = saved.allocations.begin();
  for (const AddressRange& gap : stage.memory.gaps()) {
    for (std::uint64_t at = gap.address; at < gap.end(); at = places_.back().end) {
      while (allocation != saved.allocations.end() && allocation->end() <= at) ++allocation;
      if (allocation == saved.allocations.end()) {
        places_.push_back({at, gap.end(), saved.allocations.empty() ? kUnsaved : kUnallocated});
      } else if (allocation->address <= at) {
        places_.push_back({at, std::min(allocation->end(), gap.end()), kUnsaved});
      } else {
        places_.push_back({at, std::min(allocation->address, gap.end()), kUnallocated});
      }
    }
  }
}

Marks Tracer::marks() const {
  const auto* original = original_.as<std::uint8_t>();
  const auto* edit = edit_.as<std::uint8_t>();
  return {original, original + bitmap_bytes_, original + 2 * bitmap_bytes_, edit,
          edit + bitmap_bytes_};
}

std::vector<Place> Tracer::places_of(const Kernel& kernel) const {
  std::vector<Place> places = places_;
  for (const auto& [region, variable] : kernel.variables()) {
    places.push_back({variable.address,
                      variable.address + std::min(variable.size, stage_.saved.regions[region].size),
                      stage_.memory.offset_of(region)});
  }
  std::ranges::sort(places, {}, &Place::start);
  return places;
}

Traced Tracer::run(const Kernel& kernel, Time limit) const {
  const bool is_original = &kernel == &stage_.original;
  const DeviceMemory& bitmaps = is_original ? original_ : edit_;
  const std::vector<Place> places = places_of(kernel);
  const std::vector<std::uint32_t> traits =
      is_original ? traits_of_accesses(kernel.cubin(), kernel.name(), stage_.device.compute_major)
                  : std::vector<std::uint32_t>();
  const std::uint32_t shared_bytes = shared_bytes_of(kernel);
  const std::size_t bytes_of_blocks =
      kWatchedBlocks * (sizeof(BlockClocks) + shared_bytes * sizeof(ByteHistory));
  const DeviceMemory places_on_gpu(places);
  const DeviceMemory traits_on_gpu(traits);
  const DeviceMemory blocks(bytes_of_blocks);
  const DeviceMemory on_gpu(sizeof(Trace));

  Traced traced{.sees_all = patch(kernel)};
  Trace trace{.places = places_on_gpu.as<Place>(),
              .count = static_cast<std::uint32_t>(places.size()),
              .read = bitmaps.as<std::uint32_t>(),
              .written = bitmaps.as<std::uint32_t>(bitmap_bytes_),
              .traits = is_original ? bitmaps.as<std::uint32_t>(2 * bitmap_bytes_) : nullptr,
              .traits_of_ops = traits_on_gpu.as<std::uint32_t>(),
              // Odd, so that they are not all in one column of the grid.
              .block_stride = kernel.shape().grid.count() / (kWatchedBlocks - 1) | 1,
              .shared_bytes = shared_bytes,
              .reads_may_spin = has_shared_swap(kernel),
              .clocks = blocks.as<BlockClocks>(),
              .histories = blocks.as<unsigned long long>(kWatchedBlocks * sizeof(BlockClocks))};
  std::uint64_t code_size = 0;
  BWPROBE_SANITIZER(sanitizerGetFunctionPcAndSize, kernel.module(), kernel.name().c_str(),
                    &trace.first_pc, &code_size);
  trace.ops = std::min<std::uint64_t>(traits.size(), code_size / kOpBytes);
  BWPROBE_DRIVER(cuMemsetD8, bitmaps.at(), 0, (is_original ? 4 : 2) * bitmap_bytes_);
  BWPROBE_DRIVER(cuMemsetD8, blocks.at(), 0, bytes_of_blocks);
  BWPROBE_DRIVER(cuMemcpyHtoD, on_gpu.at(), &trace, sizeof trace);
  probe::set_patch_argument(on_gpu.as<void>());
  run_within(limit, [&] { kernel.launch(); });
  probe::set_patch_argument(nullptr);
  BWPROBE_SANITIZER(sanitizerUnpatchModule, kernel.module());
  BWPROBE_DRIVER(cuMemcpyDtoH, &trace, on_gpu.at(), sizeof trace);

  const probe::LineTable lines(kernel.cubin(), kernel.name());
  const auto line_at = [&](std::uint64_t pc) {
    return pc - trace.first_pc < code_size ? lines.at(pc - trace.first_pc) : Location{};
  };
  const auto missteps = [&](const Sighting& seen) {
    return seen.bytes == 0 ? Missteps{} : Missteps{seen.bytes, seen.address, line_at(seen.pc)};
  };
  const auto race = [&](Hazard hazard) {
    const std::uint64_t pc = trace.hazards[static_cast<int>(hazard)];
    return pc == 0 ? std::nullopt : std::optional(line_at(pc));
  };
  traced.stray = missteps(trace.stray);
  traced.outside = missteps(trace.outside);
  traced.outside_shared = missteps(trace.outside_shared);
  traced.race_in_warp = race(Hazard::kInWarp);
  traced.race_between_warps = race(Hazard::kBetweenWarps);
  traced.has_other_sync = trace.has_other_sync != 0;
  return traced;
}

}  // namespace bwprobe::replay
