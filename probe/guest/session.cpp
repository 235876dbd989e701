#include "probe/guest/session.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <set>
#include <thread>
#include <unordered_map>
#include <utility>

#include "capture/library_code.h"
#include "probe/guest/guest.h"
#include "probe/guest/kit_choice.h"
#include "probe/guest/spool.h"
#include "probe/mapped_file.h"

namespace bwprobe::guest {
namespace {

constexpr std::size_t kMaxSites = 8192;  // call_site.cpp keeps an index in 16 bits.
constexpr std::size_t kMaxSitesWithOptional = 6144;
// Importing PyTorch's compiler reads the clock in thousands of places, which must not fill the
// table.
constexpr std::size_t kMaxSitesWithLibraries = 1024;
constexpr std::size_t kMaxLosses = 16;

// One process's recording. Never destroyed: the program's threads outlive our destructors.
struct Session {
  explicit Session(const std::string& directory)
      : name(kSpoolPrefix + std::to_string(getpid()) + "-" + std::to_string(now())),
        spool(directory + "/" + name) {}

  std::string name;
  std::mutex spool_mutex;
  Spool spool;
  std::optional<Spool> window_spool;
  bool begun = false;
  std::int64_t uncounted_bytes = 0;

  std::mutex table_mutex;  // Taken before spool_mutex, so that a site's index is its position.
  std::unordered_map<std::uint64_t, std::uint32_t> sites;
  std::set<std::string, std::less<>> losses;
};

const Plan* g_plan = nullptr;
const std::string* g_directory = nullptr;
Session* g_session = nullptr;
SharedWindow* g_window = nullptr;
std::atomic<bool> g_cuda_started = false;
std::atomic<bool> g_follows_window = false;
std::atomic<bool> g_is_tracing = false;
std::uint32_t g_generation = 1;
thread_local std::uint32_t g_thread_id = 0;

std::optional<Plan> read_plan(const std::string& directory) {
  const int file = open((directory + "/" + kPlanFile).c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return std::nullopt;
  std::string bytes;
  std::array<char, 4096> piece{};
  for (ssize_t size = 0; (size = read(file, piece.data(), piece.size())) > 0;) {
    bytes.append(piece.data(), size);
  }
  close(file);
  return encoding::get_record<Plan>(bytes);
}

// A child cannot use CUDA if its parent already did, so then it has nothing to record.
void restart_in_child() {
  g_thread_id = 0;
  ++g_generation;
  g_session = g_cuda_started ? nullptr : new Session(*g_directory);
  g_follows_window = false;
}

void start_session() {
  const char* directory = std::getenv(kRunDirectoryVariable);
  if (directory == nullptr) return;
  std::optional<Plan> asked = read_plan(directory);
  if (!asked) return;
  g_window = (new probe::MappedFile(std::string(directory) + "/" + kWindowFile,
                                    probe::MappedFile::Access::kWrite))
                 ->as<SharedWindow>();
  if (g_window == nullptr) return;
  g_is_tracing = !asked->has_windows && g_window->is_open(now());
  g_directory = new std::string(directory);
  g_plan = new Plan(std::move(*asked));
  g_session = new Session(*g_directory);
  pthread_atfork(nullptr, nullptr, restart_in_child);
  // As on a terminal, so that each line reaches the launcher when it is printed.
  setvbuf(stdout, nullptr, _IOLBF, 0);
  // The driver loads only one tool.
  if (const char* tool = std::getenv("CUDA_INJECTION64_PATH");
      tool != nullptr && tool != plan()->guest) {
    append(Loss::of_work(
        std::string("another profiler took bwprobe's place in the program (") + tool + ")",
        "run the program without it; the two cannot watch one run"));
  }
}

__attribute__((constructor)) void on_load() { guarded(start_session); }

void* open_library(const std::string& path) {
  // A function that an old driver lacks must not end the program when it is first called.
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw probe::Failure(dlerror(), "run `bwprobe doctor`");
  return library;
}

// Of the newest that is loaded; 0 if none is.
std::uint32_t major_version_of(const std::string& library) {
  constexpr std::uint32_t kNewest = 15;
  constexpr std::uint32_t kOldest = 11;
  for (std::uint32_t major = kNewest; major >= kOldest; --major) {
    // CUDA 11 has its minor version in the name too.
    for (const char* minor : {"", ".0", ".7", ".8"}) {
      if (dlopen((library + ".so." + std::to_string(major) + minor).c_str(),
                 RTLD_LAZY | RTLD_NOLOAD) != nullptr)
        return major;
      if (major > kOldest) break;
    }
  }
  return 0;
}

CudaOfProgram cuda_of_program() {
  int driver = 0;
  if (void* ask = dlsym(open_library("libcuda.so.1"), "cuDriverGetVersion"))
    reinterpret_cast<int (*)(int*)>(ask)(&driver);
  return {static_cast<std::uint32_t>(driver), major_version_of("libcupti"),
          major_version_of("libcudart")};
}

// Records that tables are made of, and that others name by their places.
bool is_lasting(std::string_view record) {
  using enum RecordType;
  constexpr std::array kLasting = {kDevice,        kSite,          kStream,       kKernelShape,
                                   kLaunchFailure, kDebugFunction, kParentKernel, kLibrary,
                                   kTensorOp,      kLoss,          kTimingMode};
  return std::ranges::count(kLasting, static_cast<RecordType>(record[0])) > 0;
}

// The thread that follows the window ends it in good order. A process without one just stops.
void count_recorded(std::int64_t bytes) {
  constexpr std::int64_t kCountedAtOnce = 64 << 10;
  if ((g_session->uncounted_bytes += bytes) < kCountedAtOnce) return;
  const std::int64_t more = std::exchange(g_session->uncounted_bytes, 0);
  if (!g_follows_window) {
    g_is_tracing = g_window->phase == SharedWindow::Phase::kOpen;
  } else if ((g_window->recorded_bytes += more) > kMostRecordedBytes) {
    g_window->phase = SharedWindow::Phase::kClosed;
  }
}

void start_view() try {
  if (g_session == nullptr || g_cuda_started.exchange(true)) return;
  const Time start = now();
  std::ignore =
      lockf(open((*g_directory + "/" + kCudaProcessPrefix + std::to_string(getpid())).c_str(),
                 O_CREAT | O_WRONLY | O_CLOEXEC, 0600),
            F_TLOCK, 0);
  const CudaOfProgram program = cuda_of_program();
  const TimelineKit& kit = choose_kit(plan()->kits, program);
  if (program.cupti_major == 0) open_library(kit.cupti);
  // A program whose runtime and CUPTI came together makes no call that this CUPTI does not know.
  const bool is_matched =
      program.cupti_major == program.runtime_major && program.runtime_major == kit.major();
  const auto start_with =
      reinterpret_cast<std::uint32_t (*)()>(dlsym(open_library(kit.library), "bwprobe_start_view"));
  const std::uint32_t seen = start_with();
  g_follows_window = seen != 0;
  const std::uint32_t known = is_matched ? std::max(program.driver, seen) : seen;
  if (g_window->known_cuda == 0 || (known != 0 && known < g_window->known_cuda))
    g_window->known_cuda = known;
  if (seen == 0) g_window->has_failed = true;
  append(Overhead{OverheadKind::kProfiler, start, now() - start});
} catch (...) {
  g_window->has_failed = true;
  throw;
}

}  // namespace

const Plan* plan() { return g_plan; }

const char* run_directory() { return g_directory->c_str(); }

SharedWindow& window() { return *g_window; }

bool is_tracing() { return g_is_tracing.load(std::memory_order_relaxed); }

void set_tracing(bool is_on) {
  const std::lock_guard lock(g_session->spool_mutex);
  g_session->window_spool.reset();
  if (is_on && plan()->has_windows)
    g_session->window_spool.emplace(*g_directory + "/" + kWindowSpoolPrefix + g_session->name);
  recorded_clock_reads() = 0;
  g_is_tracing = is_on;
}

bool mark_window(std::string_view range, bool is_start) {
  using Phase = SharedWindow::Phase;
  if (g_session == nullptr || !plan()->has_windows) return false;
  Phase phase = g_window->phase;
  if (phase == Phase::kClosed || now() >= g_window->lease || range != g_window->range.data() ||
      range.empty())
    return false;
  if (is_start ? is_tracing() : phase != Phase::kOpen) return false;
  if (!g_window->phase.compare_exchange_strong(phase, is_start ? Phase::kOpen : Phase::kClosed) &&
      phase == Phase::kClosed)
    return false;
  // Saving the GPU's memory takes seconds. A thread that captures a graph would wait for itself.
  const Time end = now() + 30 * kSecond;
  while (g_follows_window && is_tracing() != is_start && g_window->is_open(now()) == is_start &&
         now() < end)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  return true;
}

std::atomic<std::uint64_t>& recorded_clock_reads() {
  static std::atomic<std::uint64_t> count = 0;
  return count;
}

bool records_timeline() { return g_session != nullptr; }

std::uint32_t spool_generation() { return g_generation; }

std::uint32_t thread_id() {
  if (g_thread_id == 0) g_thread_id = static_cast<std::uint32_t>(syscall(SYS_gettid));
  return g_thread_id;
}

int& depth_in_probe() {
  thread_local int depth = 0;
  return depth;
}

Time& time_in_probe() {
  thread_local Time time = 0;
  return time;
}

void append_encoded(std::string_view record) {
  if (g_session == nullptr) return;
  const std::lock_guard lock(g_session->spool_mutex);
  if (!std::exchange(g_session->begun, true)) {
    const char* blocking = std::getenv("CUDA_LAUNCH_BLOCKING");
    std::string header;
    encoding::put_record(header,
                         Process{.pid = static_cast<std::uint32_t>(getpid()),
                                 .launches_block = blocking != nullptr && *blocking == '1'});
    g_session->spool.append(header);
  }
  if (is_lasting(record)) return void(g_session->spool.append(record));
  if (!is_tracing()) return;
  (g_session->window_spool ? *g_session->window_spool : g_session->spool).append(record);
  // Those have a limit of their own, so that a host which spins on its clock hides no launch.
  if (static_cast<RecordType>(record[0]) != RecordType::kClockRead)
    count_recorded(std::ssize(record));
}

std::uint32_t intern_site(std::uint64_t hash, Site (*describe)(const void*), const void* argument,
                          Need need) {
  if (g_session == nullptr) return kNoIndex;
  std::unique_lock lock(g_session->table_mutex);
  if (const auto known = g_session->sites.find(hash); known != g_session->sites.end()) {
    return known->second;
  }
  if (need == Need::kOptional && g_session->sites.size() >= kMaxSitesWithOptional) return kNoIndex;
  if (g_session->sites.size() >= kMaxSites) {
    lock.unlock();
    report_loss(
        "the program calls from too many places; timers in the later ones were not checked");
    return kNoIndex;
  }
  // Describing takes the loader's lock, or runs Python: neither may wait behind ours.
  lock.unlock();
  const Site site = describe(argument);
  const bool is_in_library =
      !site.frames.empty() && std::ranges::all_of(site.frames, is_library_source, &Location::file);
  lock.lock();
  if (is_in_library && g_session->sites.size() >= kMaxSitesWithLibraries) return kNoIndex;
  const auto [entry, is_new] = g_session->sites.emplace(hash, g_session->sites.size());
  if (is_new) append(site);
  return entry->second;
}

void report_loss(std::string_view what, std::string_view remedy) noexcept try {
  if (g_session == nullptr) return;
  const std::lock_guard lock(g_session->table_mutex);
  if (g_session->losses.size() < kMaxLosses && g_session->losses.emplace(what).second) {
    append(Loss{View::kTimeline, std::string(what), std::string(remedy)});
  }
} catch (const std::exception&) {
  // Out of memory: there is no way left to say so.
}

}  // namespace bwprobe::guest

// The driver calls this in the library that CUDA_INJECTION64_PATH names.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" BWPROBE_EXPORT int InitializeInjection() {
  bwprobe::guest::guarded(bwprobe::guest::start_view);
  return 1;
}
