#include "probe/launcher/tracing_cost.h"

#include <algorithm>

#include "capture/encoding.h"
#include "probe/launcher/device_cache.h"
#include "probe/launcher/view_run.h"

namespace bwprobe {

std::optional<TracingCost> find_tracing_cost(const Installation& installation, const Device& device,
                                             const std::filesystem::path& directory) {
  constexpr const char* kName = "tracing-cost";
  if (auto cached = encoding::get_record<TracingCost>(read_cached(kName, device))) return cached;

  std::string output;
  const ChildOptions child{.command = {installation.pace_program(), device.uuid},
                           .environment = {{"CUDA_LAUNCH_BLOCKING", "0"}},
                           .on_output =
                               [&](int stream, std::string_view text) {
                                 if (stream == STDOUT_FILENO) output += text;
                               },
                           .timeout = 20 * kSecond};
  const auto pace_of = [&](const ChildResult& run) {
    if (run.ending == Ending::kInterrupted) throw Interrupted();
    return encoding::get_record<TracingCost>(std::exchange(output, {}));
  };
  std::optional<TracingCost> bare = pace_of(run_child(child));
  Capture unused;
  std::optional<TracingCost> cost =
      pace_of(run_view(std::get<Plan>(installation.plan_for(View::kTimeline)), false,
                       installation.guest_library(), directory, child, unused)
                  .child);
  if (!bare || !cost || !unused.losses.empty()) return std::nullopt;
  std::apply(
      [&](auto&... traced) {
        std::apply([&](auto... own) { ((traced = std::max(traced - own, 0.0)), ...); },
                   bare->added.fields());
      },
      cost->added.fields());
  std::string record;
  encoding::put_record(record, *cost);
  write_cached(kName, device, record);
  return cost;
}

}  // namespace bwprobe
