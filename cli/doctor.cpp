#include <fmt/format.h>

#include "capture/error.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/recording.h"
#include "probe/launcher/child.h"
#include "probe/launcher/toolkit.h"
#include "reports/text.h"

namespace bwprobe::cli {
namespace {

std::string line(bool works, std::string_view what, std::string_view detail) {
  return reports::wrap(fmt::format("{:<4}{:<12}", works ? "ok" : "no", what), detail);
}

std::string view_line(const Capture& capture, View view, const char* gives) {
  const auto loss = std::ranges::find(capture.losses, view, &Loss::view);
  const bool is_empty = view == View::kCounters
                            ? capture.counter_samples.empty()
                            : view == View::kAddresses && capture.address_samples.empty();
  if (loss == capture.losses.end())
    return line(!is_empty, name_of(view),
                is_empty ? "a small kernel could not be replayed" : gives);
  return line(false, name_of(view),
              loss->remedy.empty() ? loss->what : loss->what + "; " + loss->remedy);
}

template <class Find>
std::string tool_line(const char* name, const char* purpose, Find find) try {
  return line(true, name, fmt::format("{}, {}", find(), purpose));
} catch (const InputError&) {
  return line(false, name, fmt::format("not found; it is needed {}", purpose));
}

}  // namespace

// Tries each view on a small kernel: only that shows what the driver allows.
int doctor(const Options& options) {
  std::string report = line(true, "captures", "saved captures can be diagnosed on any machine");
  int status = kDiagnosed;
  try {
    const Installation installation = Installation::of_this_program();
    RecordOptions settings = record_options(options, {installation.trial_program()});
    settings.show_progress = false;
    settings.input = settings.output = -1;
    Recorder recorder(installation, settings);
    add_views(recorder, {{"measurement"}});
    const Capture capture = recorder.finish();
    for (const Device& gpu : capture.processes.front().devices) {
      report += line(true, "GPU",
                     fmt::format("{}, driver for CUDA {}.{}", gpu.name, gpu.driver_version / 1000,
                                 gpu.driver_version % 1000 / 10));
    }
    report += view_line(capture, View::kTimeline,
                        "kernel times, copies, waits and the program's own timers");
    report += view_line(capture, View::kCounters,
                        "DRAM throughput, load and store efficiency, achieved occupancy");
    report += view_line(capture, View::kAddresses, "access patterns and their source lines");
  } catch (const RecordingError& error) {
    report +=
        line(false, "recording",
             fmt::format("{}.{}", error.what(),
                         why_no_gpu(true)
                             ? " Record on a machine with a GPU, and diagnose the capture here."
                             : ""));
    status = kNotRecorded;
  }
  report += tool_line("addr2line", "for the lines of host code (binutils)",
                      [] { return find_program("addr2line"); });
  report += tool_line("nvcc", "for `bwprobe diagnose FILE.cu`", find_nvcc);
  deliver(options, report);
  return status;
}

}  // namespace bwprobe::cli
