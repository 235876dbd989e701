// Each view has a replayer of its own: CUPTI and the Sanitizer API exclude each other in one
// process, and measuring in the program would spoil its timeline. They start the driver while the
// program runs, since setting the GPU up for its first client is half of a short run.

#include "probe/replayer/serve.h"

#include "probe/failure.h"

namespace bwprobe::replayer {
namespace {

// For a second context, and what its view needs.
constexpr std::uint64_t kSpareBytes = std::uint64_t{4} << 30;

bool takes_several_processes(const Device& device) {
  int mode = CU_COMPUTEMODE_DEFAULT;
  cuDeviceGetAttribute(&mode, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, find_gpu(device));
  return mode == CU_COMPUTEMODE_DEFAULT;
}

// The other replayer also needs room for a copy of it all.
bool leaves_room(const Player& player, const Device& device) {
  std::size_t free = 0;
  std::size_t total = 0;
  return cuMemGetInfo(&free, &total) == CUDA_SUCCESS &&
         free > 2 * player.memory().most_bytes() + kSpareBytes && takes_several_processes(device);
}

}  // namespace

int serve(int argc, char** argv, const ViewSteps& view) {
  if (argc != 2) return 2;
  Link link(argv[1]);
  std::optional<Player> player;
  Outcome outcome;
  try {
    view.before_driver();
    BWPROBE_DRIVER(cuInit, 0);
    view.warm_up();
    Job job = link.next_job();
    if (job.is_preparation && takes_several_processes(job.plan.device)) {
      player.emplace(job, link);
      view.prepare(*player, job);
      player->load_code();
    }
    if (job.is_preparation) job = link.next_job();
    link.watch();
    if (!player) player.emplace(job, link);
    view.play(*player, job);
    outcome.leaves_room = leaves_room(*player, job.plan.device);
  } catch (const AddressesTaken&) {
    outcome = {.problem = "the program's addresses were taken", .lacks_addresses = true};
  } catch (const Fault& fault) {
    outcome = {.problem = fault.what(), .may_be_own_fault = !player->memory().is_as_in_program()};
  } catch (const probe::Failure& failure) {
    outcome = {failure.what(), failure.remedy};
  } catch (const std::exception& error) {
    outcome = {error.what()};
  }
  Link::send(outcome);
  // The driver clears the memory of a process that ends, which would disturb the next replayer. So
  // the launcher says when.
  for (;;) link.next_job();
}

}  // namespace bwprobe::replayer
