#include "reports/device_report.h"

#include <fmt/format.h>

#include <map>
#include <utility>

#include "reports/json_values.h"
#include "reports/text.h"
#include "text/units.h"

namespace bwprobe::reports {
namespace {

constexpr std::array kTrafficNames = {"read", "write", "copy"};

// By access width, then working set; the columns are read, write and copy.
using Grid = std::map<std::pair<std::uint32_t, std::uint64_t>, std::array<double, 3>>;

Grid grid_of(const Ceilings& ceilings) {
  Grid grid;
  for (const BandwidthPoint& point : ceilings.points) {
    grid[{point.width, point.working_set}].at(static_cast<std::size_t>(point.traffic)) =
        point.bandwidth;
  }
  return grid;
}

std::string mebibytes(std::uint64_t bytes) { return fmt::format("{} MiB", bytes >> 20); }

Table by_size(const Grid& grid, const Device& device) {
  Table table{{{"working set"}, {"read"}, {"write"}, {"copy"}, {"served by", false}}};
  for (const auto& [key, rates] : grid) {
    if (key.first != 0) continue;
    const std::uint64_t size = key.second;
    const char* where = size < device.l2_bytes / 8 ? "L2, but too short to fill the GPU"
                        : size < device.l2_bytes   ? "L2"
                        : size < 4 * std::uint64_t{device.l2_bytes} ? "L2 and DRAM"
                                                                    : "DRAM";
    table.rows.push_back({mebibytes(size), format_number(rates[0]), format_number(rates[1]),
                          format_number(rates[2]), where});
  }
  return table;
}

Table by_width(const Grid& grid) {
  Table table{
      {{"bytes a thread"}, {"DRAM read"}, {"write"}, {"copy"}, {"L2 read"}, {"write"}, {"copy"}}};
  std::uint32_t width = 0;
  for (const auto& [key, rates] : grid) {
    if (key.first == 0) continue;
    if (std::exchange(width, key.first) != key.first) table.rows.push_back({std::to_string(width)});
    // The larger working set comes later, and goes first.
    auto& row = table.rows.back();
    row.insert(row.begin() + 1,
               {format_number(rates[0]), format_number(rates[1]), format_number(rates[2])});
  }
  return table;
}

}  // namespace

std::string device_report(const Ceilings& ceilings, const DeviceVerdict& verdict) {
  const Device& device = ceilings.device;
  const Grid grid = grid_of(ceilings);
  std::string text =
      fmt::format("{}: {} SMs, {} of L2, ECC {}\npeak: {} MHz x 2 x {} bits = {}\n",
                  printable(device.name), device.sm_count, mebibytes(device.l2_bytes),
                  device.ecc_enabled != 0 ? "on" : "off", device.memory_clock_khz / 1000,
                  device.bus_width_bits, format_bandwidth(device.peak_bandwidth()));
  text += "\nCeilings in GB/s (10^9 bytes; a copy counts bytes read plus bytes written)\n" +
          lay_out(by_size(grid, device));
  text += fmt::format("For comparison: cudaMemcpy {}, cub::DeviceReduce::Sum {}.\n",
                      format_number(ceilings.memcpy_bandwidth),
                      format_number(ceilings.cub_sum_bandwidth));
  text += "\nWith one access a thread\n" + lay_out(by_width(grid));
  text += '\n' + lay_out({{{"host memory", false}, {"to the GPU"}, {"from it"}},
                          {{"pinned", format_bandwidth(ceilings.pinned_upload),
                            format_bandwidth(ceilings.pinned_download)},
                           {"pageable", format_bandwidth(ceilings.pageable_upload),
                            format_bandwidth(ceilings.pageable_download)}}});
  if (ceilings.pinned_both_ways > 0) {
    text += fmt::format("Pinned, both ways at once: {} in all.\n",
                        format_bandwidth(ceilings.pinned_both_ways));
  }
  text += fmt::format("\nAn empty kernel takes {} a launch, or {} in a graph.\n",
                      format_time(ceilings.launch_ns), format_time(ceilings.empty_kernel_ns));
  if (const Rates& rates = ceilings.rates; rates.block_start_ns > 0) {
    text +=
        wrap("", fmt::format("A load waits {:.0f} ns for a busy DRAM, and one SM copies {}. In a "
                             "nanosecond the GPU starts {:.2g} blocks, stores to {:.2g} "
                             "scattered sectors, or does {:.2g} atomics on one address.",
                             rates.load_latency_ns, format_bandwidth(rates.sm_bandwidth),
                             1 / rates.block_start_ns, 1 / rates.lone_sector_ns,
                             1 / rates.atomic_turn_ns));
  }
  text += '\n';
  text += wrap("", "Is this card misconfigured? " + verdict.summary);
  for (const std::string& remark : verdict.remarks) text += wrap("", remark);
  return text;
}

std::string device_json(const Ceilings& ceilings, const DeviceVerdict& verdict) {
  constexpr std::array kHealthNames = {"healthy", "doubtful", "slow"};
  Json points = Json::array();
  for (const BandwidthPoint& point : ceilings.points) {
    points.push_back({{"traffic", kTrafficNames.at(static_cast<std::size_t>(point.traffic))},
                      {"access_bytes", point.width == 0 ? Json() : Json(point.width)},
                      {"working_set_bytes", point.working_set},
                      {"gb_per_s", point.bandwidth}});
  }
  return serialize({{"schema", kJsonSchema},
                    {"name", ceilings.device.name},
                    {"peak_gb_per_s", ceilings.device.peak_bandwidth()},
                    {"ecc", ceilings.device.ecc_enabled != 0},
                    {"l2_bytes", ceilings.device.l2_bytes},
                    {"ceilings", points},
                    {"memcpy_gb_per_s", ceilings.memcpy_bandwidth},
                    {"cub_sum_gb_per_s", ceilings.cub_sum_bandwidth},
                    {"pinned_upload_gb_per_s", ceilings.pinned_upload},
                    {"pinned_download_gb_per_s", ceilings.pinned_download},
                    {"pinned_both_ways_gb_per_s", ceilings.pinned_both_ways},
                    {"pageable_upload_gb_per_s", ceilings.pageable_upload},
                    {"pageable_download_gb_per_s", ceilings.pageable_download},
                    {"launch_seconds", ceilings.launch_ns / 1e9},
                    {"graph_launch_seconds", ceilings.empty_kernel_ns / 1e9},
                    {"block_start_seconds", ceilings.rates.block_start_ns / 1e9},
                    {"load_latency_seconds", ceilings.rates.load_latency_ns / 1e9},
                    {"lone_sector_seconds", ceilings.rates.lone_sector_ns / 1e9},
                    {"atomic_turn_seconds", ceilings.rates.atomic_turn_ns / 1e9},
                    {"sm_gb_per_s", ceilings.rates.sm_bandwidth},
                    {"health", kHealthNames.at(static_cast<std::size_t>(verdict.health))},
                    {"verdict", verdict.summary},
                    {"remarks", verdict.remarks}});
}

}  // namespace bwprobe::reports
