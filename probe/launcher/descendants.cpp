#include "probe/launcher/descendants.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>

#include "probe/launcher/process_group.h"

namespace bwprobe {
namespace {

bool has_child(idtype_t kind, pid_t pid) {
  siginfo_t info{};
  return waitid(kind, pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0;
}

std::set<pid_t> children() {
  std::set<pid_t> found;
  if (!has_child(P_ALL, 0)) return found;
  std::error_code error;
  for (std::filesystem::directory_iterator entry("/proc", error), end; entry != end;
       entry.increment(error)) {
    const auto pid = static_cast<pid_t>(std::strtol(entry->path().filename().c_str(), nullptr, 10));
    if (pid > 0 && has_child(P_PID, pid)) found.insert(pid);
  }
  return found;
}

}  // namespace

Descendants::Descendants() : spared_(children()) { prctl(PR_SET_CHILD_SUBREAPER, 1); }

Descendants::~Descendants() {
  // Each one that dies hands us its own children.
  for (bool killed = true; killed;) {
    killed = false;
    for (const pid_t pid : children()) {
      if (spared_.contains(pid) || ProcessGroup::is_leader(getpgid(pid)) || kill(pid, SIGKILL) != 0)
        continue;
      waitpid(pid, nullptr, 0);
      killed = true;
    }
  }
  prctl(PR_SET_CHILD_SUBREAPER, 0);
}

void Descendants::let_finish(pid_t program, Time deadline, const std::function<void()>& meanwhile) {
  for (bool is_busy = true; is_busy && monotonic_now() < deadline;) {
    is_busy = false;
    for (const pid_t pid : children()) {
      const bool is_of_another_run =
          getpgid(pid) != program && ProcessGroup::is_leader(getpgid(pid));
      if (pid == program || is_of_another_run || spared_.contains(pid) ||
          waitpid(pid, nullptr, WNOHANG) != 0)
        continue;
      if (getsid(pid) != getsid(0)) spared_.insert(pid);
      is_busy = true;
    }
    meanwhile();
    if (is_busy) usleep(5000);
  }
}

void Descendants::reap_ended() {
  for (siginfo_t info{}; waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
                         info.si_pid != 0 && !ProcessGroup::is_leader(info.si_pid);
       info = {}) {
    waitpid(info.si_pid, nullptr, 0);
  }
}

}  // namespace bwprobe
