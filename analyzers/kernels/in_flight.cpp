#include "analyzers/kernels/in_flight.h"

#include <map>
#include <utility>

#include "analyzers/kernels/kernel_profile.h"

namespace bwprobe {
namespace {

// Loads that a warp issues before it waits for any of them.
struct Batch {
  std::vector<const InstructionStats*> loads;
  std::uint8_t holds = 0;
  double trips = 0;
  std::uint32_t first_op = 0;
  std::uint32_t end_op = 0;  // Where it is awaited.
};

using Accesses = std::map<std::uint64_t, const InstructionStats*>;  // By their instruction.

std::vector<Batch> batches_of(const std::vector<Op>& ops, const Accesses& accesses) {
  std::vector<Batch> batches;
  bool is_open = false;
  for (std::uint32_t i = 0; i < ops.size(); ++i) {
    const auto access = accesses.find(i);
    const bool loads = access != accesses.end() && access->second->is(Operation::kLoad);
    if (is_open && (ops[i].waits_for & batches.back().holds) != 0) is_open = false;
    if (loads && !std::exchange(is_open, true)) batches.push_back({.first_op = i});
    if (!is_open) continue;
    Batch& batch = batches.back();
    batch.end_op = i;
    // Asynchronous copies hold no scoreboard; the instruction that commits them does.
    if (loads || ops[i].kind == OpKind::kAsyncCopy) batch.holds |= ops[i].result_holds;
    if (!loads) continue;
    batch.loads.push_back(access->second);
    batch.trips = std::max(batch.trips, access->second->requests);
  }
  return batches;
}

// Without the code: at most, a thread has all the loads of its busiest loop in flight at once.
std::vector<Batch> batch_of_busiest_loop(const Accesses& accesses) {
  Batch batch;
  for (const auto& [op, access] : accesses)
    batch.trips = std::max(batch.trips, access->is(Operation::kLoad) ? access->requests : 0);
  for (const auto& [op, access] : accesses) {
    if (access->is(Operation::kLoad) && 2 * access->requests > batch.trips)
      batch.loads.push_back(access);
  }
  return {batch};
}

// Such as in the same loop.
bool runs_as_often(const InstructionStats& access, const Batch& batch) {
  return 2 * access.requests >= batch.trips;
}

class Obstacles {
 public:
  Obstacles(const std::vector<Op>& ops, const Accesses& accesses, InFlight& flight)
      : ops_(ops), accesses_(accesses), flight_(flight) {}

  // `from` and `to` bound the code that runs between the last batch and this one. An address that
  // was loaded before `last_start` has been waited for already.
  void add(const Batch& batch, std::uint32_t last_start, std::uint32_t from, std::uint32_t to) {
    const InstructionStats* first = batch.loads[0];
    const Op& op = ops_[batch.first_op];
    if (const auto source = accesses_.find(batch.first_op + op.address_source);
        op.address_source != 0 && source != accesses_.end() && source->first >= last_start &&
        runs_as_often(*source->second, batch))
      return note(flight_.needs_earlier_load, batch, first, source->second);
    const InstructionStats* store = nullptr;
    for (std::uint32_t i = from; i < to; ++i) {
      if (ops_[i].kind == OpKind::kBarrier)
        return note(flight_.follows_barrier, batch, first, nullptr);
      const auto access = accesses_.find(i);
      if (access != accesses_.end() && !access->second->is(Operation::kLoad) &&
          runs_as_often(*access->second, batch))
        store = access->second;
    }
    if (store != nullptr && !op.is_read_only) note(flight_.follows_store, batch, first, store);
  }

 private:
  void note(InFlight::Obstacle& obstacle, const Batch& batch, const InstructionStats* load,
            const InstructionStats* cause) const {
    obstacle.share += batch.trips / flight_.trips;
    if (obstacle.load == nullptr || load->requests > obstacle.load->requests)
      obstacle = {load, cause, obstacle.share};
  }

  const std::vector<Op>& ops_;
  const Accesses& accesses_;
  InFlight& flight_;
};

// The end of a loop that begins with this batch, and after `before`; 0 if there is none.
std::uint32_t end_of_loop(const std::vector<Op>& ops, const Batch& batch, std::uint32_t before) {
  constexpr std::size_t kLongestLoop = 4096;
  for (std::uint32_t i = batch.first_op; i < std::min(ops.size(), batch.first_op + kLongestLoop);
       ++i) {
    const std::uint32_t target = i + ops[i].jump;
    if (ops[i].kind == OpKind::kBranch && target >= before && target <= batch.first_op) return i;
  }
  return 0;
}

}  // namespace

std::optional<InFlight> in_flight_of(const KernelProfile& kernel) {
  if (kernel.group->addresses == nullptr || !kernel.traffic) return std::nullopt;
  // A kernel that reuses what it loads may be busy with that, which only counters can show.
  if (kernel.group->counters == nullptr &&
      kernel.traffic->requested.read > kReadsAgain * kernel.traffic->useful.read)
    return std::nullopt;
  const std::vector<Op>& ops = kernel.group->addresses->outline;
  Accesses accesses;
  for (const InstructionStats& stats : kernel.instructions) {
    if (stats.is(Space::kGlobal)) accesses[stats.instruction->offset / kOpBytes] = &stats;
  }
  const std::vector<Batch> batches =
      ops.empty() ? batch_of_busiest_loop(accesses) : batches_of(ops, accesses);
  InFlight flight;
  double requests = 0;
  double bytes = 0;
  for (const Batch& batch : batches) {
    flight.trips += batch.trips;
    for (const InstructionStats* load : batch.loads) {
      requests += load->requests;
      flight.active_lanes += load->lanes;
      bytes += load->requests * load->instruction->width;
    }
  }
  if (flight.trips <= 0) return std::nullopt;
  flight.active_lanes /= requests;
  flight.bytes_per_thread = bytes / flight.trips;
  const Occupancy& occupancy = kernel.occupancy;
  flight.resident_warps = std::min(occupancy.waves, 1.0) * occupancy.blocks_per_sm *
                          occupancy.warps_per_block * kernel.device->sm_count;
  flight.bytes = flight.resident_warps * kernel.traffic->useful.read / flight.trips;
  flight.needed_bytes =
      kernel.ceiling * (1 - kernel.traffic->useful.write_share()) * kernel.rates.load_latency_ns;
  flight.unloaded_time = flight.trips * kernel.rates.load_latency_ns / flight.resident_warps;

  if (ops.empty()) return flight;
  Obstacles obstacles(ops, accesses, flight);
  std::uint32_t before = 0;
  std::uint32_t last_start = 0;
  for (const Batch& batch : batches) {
    const std::uint32_t loop_end = end_of_loop(ops, batch, before);
    obstacles.add(batch, last_start, loop_end != 0 ? batch.end_op : before,
                  loop_end != 0 ? loop_end : batch.first_op);
    before = batch.end_op;
    last_start = batch.first_op;
  }
  return flight;
}

double share_of_same_trips(const KernelProfile& kernel) {
  constexpr double kShareOfDramLatency = 0.4;
  return kernel.in_flight ? kShareOfDramLatency * kernel.in_flight->unloaded_time / kernel.time : 0;
}

}  // namespace bwprobe
