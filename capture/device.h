#pragma once

#include <vector>

#include "capture/basics.h"

namespace bwprobe {

struct Device {
  static constexpr RecordType kType = RecordType::kDevice;
  std::uint32_t ordinal = 0;
  std::string name;
  std::string uuid;
  std::uint32_t driver_version = 0;  // As cuDriverGetVersion gives it.
  std::uint32_t compute_major = 0;
  std::uint32_t compute_minor = 0;
  std::uint32_t sm_count = 1;
  std::uint32_t sm_clock_khz = 1;
  std::uint32_t memory_clock_khz = 0;
  std::uint32_t bus_width_bits = 0;
  std::uint32_t l2_bytes = 0;
  std::uint32_t ecc_enabled = 0;
  std::uint32_t threads_per_sm = kWarpSize;
  std::uint32_t blocks_per_sm = 1;
  std::uint32_t registers_per_sm = 0;
  std::uint32_t shared_bytes_per_sm = 0;
  std::uint32_t reserved_shared_bytes_per_block = 0;
  std::uint32_t threads_per_block = 0;
  Dim3 max_block;
  Dim3 max_grid;
  BWPROBE_FIELDS(ordinal, name, uuid, driver_version, compute_major, compute_minor, sm_count,
                 sm_clock_khz, memory_clock_khz, bus_width_bits, l2_bytes, ecc_enabled,
                 threads_per_sm, blocks_per_sm, registers_per_sm, shared_bytes_per_sm,
                 reserved_shared_bytes_per_block, threads_per_block, max_block, max_grid)

  // GB/s, which is also bytes per nanosecond. Memory moves data on both clock edges.
  [[nodiscard]] double peak_bandwidth() const {
    return 2e-6 * memory_clock_khz * bus_width_bits / 8;
  }
  [[nodiscard]] double cycles_per_ns() const { return 1e-6 * sm_clock_khz; }
};

enum class Traffic : std::uint8_t { kRead, kWrite, kCopy };

struct BandwidthPoint {
  Traffic traffic = Traffic::kCopy;
  std::uint32_t width = 0;  // Bytes of each thread's one access; 0 for the best tuned kernel.
  std::uint64_t working_set = 0;
  double bandwidth = 0;
  BWPROBE_FIELDS(traffic, width, working_set, bandwidth)
};

// What single resources cost, each measured with a kernel that is bound by that one alone. All are
// 0 in a capture that was recorded without them.
struct Rates {
  double block_start_ns = 0;   // From the start of one block to that of the next, anywhere.
  double load_latency_ns = 0;  // Of DRAM, while all SMs keep it busy.
  double lone_sector_ns = 0;   // For DRAM, when the sectors around it are not used.
  double atomic_turn_ns = 0;   // For L2, when all atomics go to one address.
  double sm_bandwidth = 0;     // What one SM copies, in GB/s.
  BWPROBE_FIELDS(block_start_ns, load_latency_ns, lone_sector_ns, atomic_turn_ns, sm_bandwidth)
};

// What cuBLAS reaches on large matrices, in GFLOP/s, which is also operations per nanosecond. All
// are 0 until a program that uses cuBLAS is recorded.
struct ProductRates {
  double float64 = 0;
  double float32 = 0;
  double tf32 = 0;  // 0 on a chip without it, which lacks bfloat16 too.
  double half = 0;
  BWPROBE_FIELDS(float64, float32, tf32, half)
};

// What one GPU was measured to do. Bandwidths are in GB/s.
struct Ceilings {
  static constexpr RecordType kType = RecordType::kCeilings;
  Device device;
  std::vector<BandwidthPoint> points;
  double memcpy_bandwidth = 0;
  double cub_sum_bandwidth = 0;
  double pinned_upload = 0;
  double pinned_download = 0;
  double pageable_upload = 0;
  double pageable_download = 0;
  double launch_ns = 0;        // From one launch of an empty kernel to the next.
  double empty_kernel_ns = 0;  // The same within a graph, where the host plays no part.
  std::string doubt;           // Why not to trust these figures; empty if there is no reason.
  Rates rates;
  double pinned_both_ways = 0;  // Of an upload and a download at once; 0 if it was not measured.
  ProductRates products;
  // The SMs' clock, if a cap or a lock kept it far below its top.
  std::uint32_t capped_clock_khz = 0;
  BWPROBE_FIELDS(device, points, memcpy_bandwidth, cub_sum_bandwidth, pinned_upload,
                 pinned_download, pageable_upload, pageable_download, launch_ns, empty_kernel_ns,
                 doubt, rates, pinned_both_ways, products, capped_clock_khz)
};

// The nanoseconds that each call takes the host, and that its work takes the GPU when more is
// queued behind it.
struct Pace {
  double launch_call = 0;  // These three are only in captures whose calls have no `probe_time`.
  double copy_call = 0;
  double event_call = 0;
  double graph_call = 0;
  double graph_call_per_node = 0;
  double kernel = 0;
  double serial_kernel = 0;  // See TimingMode.
  double copy = 0;
  double graph = 0;
  double graph_per_node = 0;
  BWPROBE_FIELDS(launch_call, copy_call, event_call, graph_call, graph_call_per_node, kernel,
                 serial_kernel, copy, graph, graph_per_node)
};

// What the timeline view was measured to add on the recording machine.
struct TracingCost {
  static constexpr RecordType kType = RecordType::kTracingCost;
  Pace added;
  BWPROBE_FIELDS(added)
};

}  // namespace bwprobe
