#include "probe/launcher/gpu_turn.h"

#include <poll.h>

#include <set>

#include "probe/launcher/child.h"
#include "probe/launcher/job.h"
#include "probe/launcher/signal_queue.h"

namespace bwprobe {
namespace {

template <class Condition>
bool wait_until(Condition holds, std::optional<Time> limit = {}) {
  SignalQueue signals;
  for (const Time start = monotonic_now(); !holds();) {
    if (limit && monotonic_now() > start + *limit) return false;
    pollfd signal{signals.descriptor(), POLLIN, 0};
    poll(&signal, 1, kTickMilliseconds);
    if (signals.take_interruption()) throw Interrupted();
  }
  return true;
}

}  // namespace

GpuTurn::GpuTurn()
    : file_(open("/dev/null", O_RDWR | O_CLOEXEC)),
      job_(rank_among_several() ? "job " + identity_of_job() : "") {
  if (!job_.empty()) wait_until([&] { return lock(job_, F_RDLCK); });
}

// Also true where there are no such locks.
bool GpuTurn::lock(const std::string& name, short type) const {
  struct flock byte {};
  byte.l_type = type;
  byte.l_start = static_cast<off_t>(std::hash<std::string>()(std::to_string(getuid()) + name) >> 2);
  byte.l_len = 1;
  return fcntl(file_.get(), F_OFD_SETLK, &byte) == 0 || errno != EAGAIN;
}

bool GpuTurn::await_other_ranks(std::optional<Time> limit) {
  return job_.empty() ||
         (lock(job_, F_UNLCK) && wait_until([&] { return lock(job_, F_WRLCK); }, limit) &&
          lock(job_, F_UNLCK));
}

void GpuTurn::take(const std::vector<Device>& devices) {
  // In one order, or two could wait for each other.
  std::set<std::string> names;
  for (const Device& device : devices) names.insert(device.uuid);
  for (const std::string& name : names) wait_until([&] { return lock(name, F_WRLCK); });
}

}  // namespace bwprobe
