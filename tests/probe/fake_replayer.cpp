// Stands in for a replayer. It gives an empty sample of each launch, unless its kernel is named
// after a way to fail.

#include <csignal>

#include "probe/replayer/link.h"

int main(int /*argc*/, char** argv) try {
  using namespace bwprobe;
  replayer::Link link(argv[1]);
  replayer::Outcome outcome;
  const replayer::Job job = link.next_job();
  for (const Pick& pick : job.plan.sampled) {
    const std::string& name = pick.launch.name;
    link.watch(name == "finds no GPU" ? "" : name, name == "hangs" ? kSecond / 10 : 20 * kSecond);
    if (name == "hangs") pause();
    if (name.starts_with("crashes")) raise(SIGKILL);
    if (name == "finds no GPU") outcome = {"the GPU is taken", "wait"};
    if (name == "needs moving" && !job.may_move_memory)
      outcome = {.problem = "taken", .lacks_addresses = true};
    if (name == "faults" || (name == "needs all memory" && !job.maps_all_memory))
      outcome = {.problem = "a fault", .may_be_own_fault = true};
    if (!outcome.problem.empty()) break;
    replayer::Link::send(CounterSample{pick.launch});
  }
  replayer::Link::send(outcome);
  for (;;) link.next_job();
} catch (const std::exception&) {
  return 1;
}
