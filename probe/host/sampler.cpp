// perf_event_open is forbidden in most containers, and a signal by the wall clock would interrupt
// system calls. From outside, a stack that is read wrongly costs only one sample.

#include "probe/host/sampler.h"

#include <sched.h>
#include <sys/syscall.h>

#include <cmath>
#include <iterator>
#include <random>
#include <sstream>

#include "capture/encoding.h"
#include "capture/files.h"
#include "probe/blocked_signals.h"
#include "probe/host/native_stacks.h"
#include "probe/host/python_stacks.h"
#include "probe/launcher/child.h"

namespace bwprobe::host {
namespace {

constexpr Time kFirstPeriod = 500'000;
// The period doubles after each so many, so that a long job's samples stay few.
constexpr std::size_t kSamplesOfAPeriod = 1 << 16;
constexpr Time kLongestPause = kSecond / 10;
constexpr std::size_t kMostSites = 8192;
// Of all the cores that the program may use.
constexpr double kMostShareOfCores = 0.01;

std::string create_file(const std::filesystem::path& path) try {
  write_file(path, std::string(sizeof(SampledThreads), '\0'));
  return path;
} catch (const InputError&) {
  // A full disk costs only the samples.
  return {};
}

HostState state_in(long system_call) {
  switch (system_call) {
    case SYS_futex:
      return HostState::kWaitingForLock;
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
      return HostState::kSleeping;
    default:
      return HostState::kWaitingForInput;
  }
}

struct Blocked {
  HostState state;
  Registers registers;
};

// Linux gives "running"; or the system call, its six arguments, and the two registers; or, for a
// page fault, -1 and the registers.
std::optional<Blocked> blocked_by(const std::string& status) {
  std::istringstream fields(status);
  long system_call = 0;
  if (!(fields >> system_call)) return std::nullopt;
  const std::vector<std::uintptr_t> values{
      std::istream_iterator<std::uintptr_t>(fields >> std::hex), {}};
  if (values.size() < 2) return std::nullopt;
  // Before 3.11, Python sleeps in a select() on no file.
  const bool watches_nothing = system_call == SYS_pselect6 && values[0] == 0;
  return Blocked{watches_nothing ? HostState::kSleeping : state_in(system_call),
                 {values.back(), values.rbegin()[1]}};
}

}  // namespace

class Sampler::SampledProcess {
 public:
  explicit SampledProcess(std::uint32_t pid) : pid_(pid), memory_(pid), native_(pid, memory_) {}

  [[nodiscard]] std::size_t count() const { return samples_.size(); }

  // Gives whether it could.
  bool sample(const SampledThread& slot, std::uint32_t id) {
    memory_.refresh();
    if (memory_.at<std::uint32_t>(slot.address_of_id) != id) return false;
    Watch& watch = watches_[&slot];
    if (std::exchange(watch.id, id) != id) {
      const std::string path = fmt::format("/proc/{}/task/{}/syscall", pid_, id);
      watch.status = Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    }
    if (const std::uint32_t writes = slot.writes;
        writes % 2 == 0 && std::exchange(watch.writes, writes) != writes) {
      *running_ = slot.running;
      if (slot.writes == writes) add({running_->time, id}, native_.of_running(*running_));
      return true;
    }
    const Time time = monotonic_now();
    const std::string status = status_of(watch);
    const std::optional<Blocked> blocked = blocked_by(status);
    // A pool's idle threads would have most of the samples, and say nothing.
    if (blocked && status == watch.idle_status) return true;
    const Site site = slot.python.state != 0 ? python_.of(slot.python)
                      : blocked              ? native_.of_blocked(blocked->registers)
                                             : Site{};
    watch.idle_status = is_empty(site) ? status : "";
    // One that woke up meanwhile has changed its stack.
    add({time, id, kNoIndex, blocked ? blocked->state : HostState::kRunning},
        !blocked || status_of(watch) == status ? site : Site{});
    return true;
  }

  void move_into(Process& process) {
    const auto first = static_cast<std::uint32_t>(process.sites.size());
    for (HostSample& sample : samples_) sample.site += sample.site == kNoIndex ? 0 : first;
    std::ranges::move(sites_, std::back_inserter(process.sites));
    process.host_samples = std::move(samples_);
  }

 private:
  struct Watch {
    std::uint32_t id = 0;
    Descriptor status;
    std::uint32_t writes = 0;
    std::string idle_status;  // The latest, if it was in none of the user's code.
  };

  static bool is_empty(const Site& site) { return site.frames.empty() && site.addresses.empty(); }

  static std::string status_of(const Watch& watch) {
    std::string text(256, '\0');
    text.resize(std::max<ssize_t>(pread(watch.status.get(), text.data(), text.size(), 0), 0));
    return text;
  }

  void add(HostSample sample, const Site& site) {
    if (!is_empty(site)) {
      const std::string key = encoding::packed(site);
      if (sites_.size() < kMostSites && index_of_site_.emplace(key, sites_.size()).second)
        sites_.push_back(site);
      if (const auto known = index_of_site_.find(key); known != index_of_site_.end())
        sample.site = known->second;
    }
    samples_.push_back(sample);
  }

  std::uint32_t pid_;
  RemoteMemory memory_;
  NativeStacks native_;
  PythonStacks python_{memory_};
  std::unique_ptr<RunningStack> running_ = std::make_unique<RunningStack>();
  std::map<const SampledThread*, Watch> watches_;
  std::vector<Site> sites_;
  std::unordered_map<std::string, std::uint32_t> index_of_site_;
  std::vector<HostSample> samples_;
};

Sampler::Sampler(const std::filesystem::path& run_directory)
    : threads_(create_file(run_directory / kSampledThreadsFile),
               probe::MappedFile::Access::kWrite) {}

void Sampler::start() {
  stop();
  processes_.clear();
  if (threads_.bytes().empty()) return;
  const BlockedSignals blocked(all_signals());
  thread_ = std::jthread([this](const std::stop_token& token) { sample_until(token); });
}

Sampler::~Sampler() = default;

void Sampler::sample_until(const std::stop_token& stop) {
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof cores, &cores);
  const double busy_share = kMostShareOfCores * std::max(CPU_COUNT(&cores), 1);
  // Or the samples could keep step with the program's loop.
  std::minstd_rand random(std::random_device{}());
  std::uniform_real_distribution jitter(0.5, 1.5);
  double usual_cost = 0;
  for (std::size_t count = 0; !stop.stop_requested();) {
    const Time start = monotonic_now();
    for (SampledThread& slot : *threads_.as<SampledThreads>()) {
      const std::uint32_t id = slot.id;
      const std::uint32_t pid = slot.pid;
      if (id == 0) continue;
      std::unique_ptr<SampledProcess>& process = processes_[pid];
      if (!process) process = std::make_unique<SampledProcess>(pid);
      const std::size_t before = process->count();
      const bool was_killed = !process->sample(slot, id) && kill(static_cast<pid_t>(pid), 0) != 0;
      if (was_killed && slot.id.exchange(0) == id) slot.is_taken = false;
      count += process->count() - before;
    }
    // A pause after each costly sample would count costly stacks too seldom.
    usual_cost += (static_cast<double>(monotonic_now() - start) - usual_cost) / 256;
    const double period =
        std::max(std::ldexp(kFirstPeriod,
                            static_cast<int>(std::min<std::size_t>(count / kSamplesOfAPeriod, 30))),
                 usual_cost / busy_share);
    for (auto left = static_cast<Time>(period * jitter(random)); left > 0 && !stop.stop_requested();
         left -= kLongestPause)
      std::this_thread::sleep_for(std::chrono::nanoseconds(std::min(left, kLongestPause)));
  }
}

void Sampler::move_into(Capture& capture) {
  stop();
  for (Process& process : capture.processes) {
    if (const auto sampled = processes_.extract(process.pid)) sampled.mapped()->move_into(process);
  }
}

}  // namespace bwprobe::host
