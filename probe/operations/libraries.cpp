#include "probe/operations/libraries.h"

#include <dlfcn.h>
#include <link.h>

#include <atomic>
#include <mutex>
#include <set>
#include <utility>

#include "capture/library_code.h"
#include "probe/guest/guest.h"
#include "probe/operations/cublas.h"
#include "probe/operations/pytorch.h"
#include "probe/operations/schedule.h"

namespace bwprobe::probe {
namespace {

struct Known {
  std::mutex mutex;
  std::uint64_t loads = 0;
  std::set<std::string> paths;
  std::vector<std::string> new_paths;
  bool has_pytorch = false;
};

std::mutex g_schedule_mutex;
Schedule g_schedule;
std::atomic<Switch> g_switch = nullptr;
std::atomic<bool> g_is_on = false;
bool g_is_in_window = false;

void add_reporter(Switch turn) {
  if (turn == nullptr) return;
  const std::lock_guard lock(g_schedule_mutex);
  if (const Switch earlier = g_switch.exchange(turn); earlier != nullptr) earlier(false);
  turn(g_is_on = g_is_in_window);
}

std::uint64_t count_loads() {
  std::uint64_t loads = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* count) {
        *static_cast<std::uint64_t*>(count) = info->dlpi_adds;
        return 1;
      },
      &loads);
  return loads;
}

int add_if_new(dl_phdr_info* info, std::size_t /*size*/, void* argument) {
  auto& known = *static_cast<Known*>(argument);
  if (!kernel_library_of(info->dlpi_name).empty() && known.paths.insert(info->dlpi_name).second)
    known.new_paths.emplace_back(info->dlpi_name);
  return 0;
}

// Null unless the file has this name. It is never closed, since it holds our callbacks.
void* open_if_named(const std::string& path, std::string_view name) {
  return path.find(name) == std::string::npos ? nullptr
                                              : dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
}

}  // namespace

void note_new_libraries() {
  static auto* const known = new Known;
  // Whoever has the lock may be waiting for the loader, and we may be inside that.
  const std::unique_lock lock(known->mutex, std::try_to_lock);
  if (!lock) return;
  if (const std::uint64_t loads = count_loads(); std::exchange(known->loads, loads) == loads)
    return;
  dl_iterate_phdr(add_if_new, known);
  const std::vector<std::string> paths = std::exchange(known->new_paths, {});
  for (const std::string& path : paths) {
    guest::append(Library{.name = std::string(kernel_library_of(path)), .path = path});
    void* pytorch = open_if_named(path, "/libtorch_cuda.so");
    if (pytorch == nullptr || std::exchange(known->has_pytorch, true)) continue;
    if (const Switch turn = observe_pytorch(pytorch)) {
      add_reporter(turn);
    } else {
      guest::report_loss("this version of PyTorch does not let its operators be read",
                         "use PyTorch 2.5 or later, and the latest bwprobe");
    }
  }
  for (const std::string& path : paths) {
    if (void* cublas = g_switch != nullptr ? nullptr : open_if_named(path, "/libcublasLt.so"))
      add_reporter(observe_cublas(cublas));
  }
}

void note_launch_for_reports(bool is_new_kernel) {
  if (g_switch == nullptr) return;
  const std::lock_guard lock(g_schedule_mutex);
  const bool is_on = g_is_in_window && g_schedule.note_launch(is_new_kernel);
  if (g_is_on.exchange(is_on) != is_on) g_switch.load()(is_on);
}

void set_library_reports(bool is_in_window) {
  const std::lock_guard lock(g_schedule_mutex);
  g_is_in_window = is_in_window;
  g_schedule = {};
  if (g_switch != nullptr && g_is_on.exchange(is_in_window) != is_in_window)
    g_switch.load()(is_in_window);
}

bool libraries_report() { return g_is_on; }

}  // namespace bwprobe::probe
