// The replayer that saves the launches that the plan names, with the memory that they touch.

#include <filesystem>
#include <fstream>

#include "probe/addresses/sanitizer.h"
#include "probe/cuda/machine_code.h"
#include "probe/replayer/serve.h"
#include "probe/snapshot/watcher.h"

namespace bwprobe::embedded {
std::string_view snapshot_patch();
}

namespace bwprobe::probe {
namespace {

using replayer::Due;

constexpr int kSlowdownOfPatch = 100;

SavedLaunch describe_launch(const Due& due, const Device& device) {
  const journal::Launch& launch = due.noted;
  SavedLaunch saved{.device = device,
                    .kernel = due.kernel.name(),
                    .cubin = std::string(due.kernel.cubin),
                    .shape = {launch.grid, launch.block, launch.shared_bytes},
                    .cluster = due.kernel.noted->cluster,
                    .carveout = due.kernel.noted->carveout};
  for (const Parameter& parameter : due.kernel.parameters)
    saved.parameters.push_back(due.parameters.substr(parameter.offset, parameter.size));
  for (const CUlaunchAttribute& one : due.attributes()) {
    if (one.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) {
      saved.is_cooperative = one.value.cooperative != 0;
    } else if (one.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) {
      saved.cluster = {one.value.clusterDim.x, one.value.clusterDim.y, one.value.clusterDim.z};
    } else if (one.id == CU_LAUNCH_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT) {
      saved.carveout = static_cast<std::int32_t>(one.value.sharedMemCarveout);
    }
  }
  return saved;
}

std::vector<Buffer> buffers_of(const AllocationMap& allocations,
                               const replayer::LoadedKernel& kernel,
                               std::vector<std::uint64_t> words) {
  std::map<std::uint64_t, Region> variables;
  for (const auto& [name, address, size] : kernel.variables())
    variables[address] = {.address = address, .size = size, .variable = name};
  std::map<std::uint64_t, Region> all = variables;
  for (const auto& [address, allocation] : allocations) {
    const auto within = variables.lower_bound(address);
    if (within == variables.end() || within->first >= allocation.end())
      all[address] = {.address = address, .size = allocation.size, .on_host = allocation.on_host};
  }
  std::ranges::sort(words);
  std::vector<Buffer> buffers;
  for (auto& [address, region] : all) {
    // The driver's own allocations may overlap.
    const std::uint64_t covered = buffers.empty() ? 0 : buffers.back().region.end();
    if (region.size == 0 || region.end() <= covered) continue;
    region.size = region.end() - std::max(address, covered);
    region.address = std::max(address, covered);
    const auto word = std::ranges::lower_bound(words, region.address);
    buffers.push_back({region, word != words.end() && *word < region.end()});
  }
  return buffers;
}

// Gives why not, if it cannot be saved. It runs either way.
std::string save(replayer::Player& player, const Due& due, const Device& device,
                 const std::string& path) {
  const replayer::LoadedKernel& kernel = due.kernel;
  const char* obstacle =
      has_instruction(kernel.cubin, kernel.name(), &MachineInstruction::uses_texture)
          ? "it uses a texture or a surface, which cannot be saved"
      : player.lacks_data() ? "not all of the program's data could be saved"
                            : nullptr;
  if (obstacle != nullptr) {
    player.run(due);
    return obstacle;
  }
  SavedLaunch saved = describe_launch(due, device);
  std::vector<std::uint64_t> words;
  journal::for_each_word(due.parameters,
                         [&](std::uint64_t word, std::size_t) { words.push_back(word); });
  std::vector<Buffer> buffers =
      buffers_of(allocations_of(player.memory()), kernel, std::move(words));
  saved.has_unseen_accesses = has_unseen_accesses(kernel, patch_global_accesses(kernel.module));
  BWPROBE_SANITIZER(sanitizerPatchModule, kernel.module);
  Watcher watcher(std::move(buffers), !saved.has_unseen_accesses);
  set_patch_argument(watcher.argument());
  player.run(due, 0, kSlowdownOfPatch);
  set_patch_argument(nullptr);
  BWPROBE_SANITIZER(sanitizerUnpatchModule, kernel.module);

  saved.has_atomics = watcher.saw_atomics();
  saved.regions = watcher.regions();
  saved.allocations = watcher.allocations();
  const std::uint64_t bytes = stored_bytes(saved.regions);
  if (std::ofstream contents(path + replayer::kContentsEnding);
      std::filesystem::space(std::filesystem::path(path).parent_path()).available >= bytes) {
    watcher.write_contents(saved.regions, contents);
    if (contents.flush() && std::ofstream(path) << encoding::packed(saved) << std::flush) {
      std::filesystem::rename(path, path + replayer::kLaunchEnding);
      return "";
    }
  }
  return "the temporary directory has no room for its " +
         std::to_string((bytes + 999'999) / 1'000'000) + " MB; set TMPDIR to a place with more";
}

void play(replayer::Player& player, const replayer::Job& job) {
  BWPROBE_SANITIZER(sanitizerAddPatches, embedded::snapshot_patch().data(), player.context());
  const replayer::Picks picks(job.plan.sampled);
  player.play(
      job, {[&](const Due& due) {
        const Pick* pick = picks.find(due);
        if (pick == nullptr) return player.run(due);
        const std::string path = job.launch_folder + "/" + replayer::name_in_folder(pick->launch);
        if (const std::string refusal = save(player, due, job.plan.device, path); !refusal.empty())
          std::ofstream(path + replayer::kRefusalEnding) << refusal;
      }});
}

}  // namespace
}  // namespace bwprobe::probe

int main(int argc, char** argv) {
  using namespace bwprobe::probe;
  return bwprobe::replayer::serve(argc, argv,
                                  {.before_driver = subscribe_to_sanitizer, .play = play});
}
