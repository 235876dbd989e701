// A stall is led back from the instruction that waits to the load, atomic or barrier that it waits
// for. Time in which SMs have no warps comes from the counters, and goes to the line of the launch.
//
// The warps' time on memory goes first to the useful bytes. What the busiest unit on the way to
// memory needs beyond those goes to the accesses that load it, by their sampled addresses: a full
// queue stalls innocent instructions, so the samples alone would blame the wrong line. The rest is
// waiting. Blocks start while others work, so starting them gets only the time that no other unit
// fills.

#include "analyzers/kernels/launch_account.h"

#include "analyzers/kernels/atomic_queue.h"
#include "analyzers/kernels/gain.h"
#include "analyzers/kernels/in_flight.h"
#include "analyzers/kernels/warp_time.h"

namespace bwprobe {
namespace {

constexpr Resources kSharedByAllSms = {Resource::kDram, Resource::kPcie, Resource::kL2,
                                       Resource::kAtomics};
// Up to this size an array stays in L1, and its reads go no further.
constexpr double kFitsL1 = 128 << 10;
constexpr double kBytesOfRequest = kWarpSize * sizeof(float);

class LaunchAccount {
 public:
  explicit LaunchAccount(const KernelProfile& kernel)
      : kernel_(kernel), costs_(kernel.costs), warps_(kernel), all_(kernel) {}

  std::vector<AccountRow> rows() && {
    if (kernel_.time >= kTooShortNs && !kernel_.is_at_ceiling()) {
      add_time_without_warps();
      kernel_.group->counters != nullptr ? add_time_of_warps() : add_what_addresses_show();
    } else {
      add_useful_bytes(std::min(useful_time(), kernel_.time));
      all_.add(Mechanism::kStartingBlocks, std::min(left(), kTooShortNs),
               kernel_.launch_location());
      add_useful_bytes(left());
    }
    return all_.rows();
  }

 private:
  [[nodiscard]] double left() const { return std::max(kernel_.time - all_.sum(), 0.0); }
  [[nodiscard]] double useful_time() const {
    return kernel_.memory_floor - kernel_.ceilings.ramp_ns();
  }

  // While a unit that all SMs share is busy, the idle ones cost nothing.
  void add_time_without_warps() {
    const double active =
        kernel_.group->sm_count > 0
            ? 1
            : std::min(kernel_.share(Metric::kSmActivePercent)
                           .value_or(kernel_.occupancy.busy_sms / kernel_.device->sm_count),
                       1.0);
    const double idle = kernel_.time - std::max({active * kernel_.time, useful_time(),
                                                 costs_.most_of(kSharedByAllSms)});
    const std::optional<Location> launch = kernel_.launch_location();
    all_.add(Mechanism::kStartingBlocks, std::min(idle, kLeastSavedNs), launch);
    if (costs_.limit() != Resource::kBlockStarts)
      return all_.add(Mechanism::kIdleSms, idle - kLeastSavedNs, launch);
    const double others =
        std::max(costs_.most_of(~Resources{Resource::kBlockStarts}), useful_time());
    all_.add(Mechanism::kStartingBlocks, left() - others, launch);
  }

  // The busiest unit on the way to memory, and its time.
  [[nodiscard]] std::pair<Resource, double> busiest_of_memory() const {
    const Resource beyond = costs_.busiest(kSharedByAllSms | Resources{Resource::kTexture});
    const std::optional<AtomicQueue> queue = atomic_queue_of(kernel_);
    const double in_queue =
        queue ? std::min(cost_of(kernel_, {.atomic_turns = queue->turns}), kernel_.time) : 0;
    const std::array units = {
        std::pair(beyond, costs_[beyond]),
        std::pair(Resource::kL1, costs_[Resource::kL1] - time_in_shared_memory(kernel_)),
        std::pair(Resource::kAtomics, in_queue)};
    return *std::ranges::max_element(units, {}, &std::pair<Resource, double>::second);
  }

  void add_time_of_warps() {
    const auto [unit, busy] = busiest_of_memory();
    const bool is_limit =
        (costs_.limit() == unit || unit == Resource::kAtomics) && busy >= kSaturated * left();
    // Waiting for memory costs no more than the time for which the SM's busiest unit is idle, and
    // behind a saturated unit of memory, what else the warps do is hidden.
    const double in_sm = std::max(costs_.most_of(kArithmetic | Resources{Resource::kConstant}),
                                  time_in_shared_memory(kernel_));
    const double most = std::max(busy, useful_time()) + std::max(left() - in_sm, 0.0);
    const double on_memory =
        std::min({std::max(warps_.on_memory() * left(), is_limit ? busy : 0), most, left()});
    all_.add_scaled(warps_.in_sm, left() - on_memory, Mechanism::kUnknown);
    const double queueing =
        on_memory * warps_.queueing_for_memory / std::max(warps_.on_memory(), 1e-9);
    const double useful = std::min(useful_time(), on_memory);
    add_useful_bytes(useful);
    // The queue of a saturated cache also holds up the requests behind it.
    const bool backs_up = is_limit && unit != Resource::kDram;
    add_surplus(unit, backs_up ? left() : std::min(std::max(busy - useful, queueing), left()));
    add_surplus(unit, waiting_beyond_latency());
    all_.add_scaled(warps_.awaiting_memory, left(), Mechanism::kMemoryLatency);
  }

  // Scattered sectors fill queues on the way to memory that no counter shows as busy.
  [[nodiscard]] double waiting_beyond_latency() const {
    if (!kernel_.stalls || has_unseen_accesses(*kernel_.group)) return 0;
    const std::optional<InFlight>& flight = kernel_.in_flight;
    if (!flight) return 0;
    return std::max(left() * warps_.awaiting_memory.share_of(Mechanism::kMemoryLatency) -
                        kWorthwhile * flight->unloaded_time,
                    0.0);
  }

  // Without counters, what is not the least time that the accesses need stays unknown.
  void add_what_addresses_show() {
    add_useful_bytes(std::min(useful_time(), left()));
    Waste waste;
    const Ledger banks = banks_by_passes(kernel_);
    for (const AccessPattern& pattern : kernel_.patterns)
      waste.lone_sectors += pattern.is_uncoalesced() ? pattern.cost.wasted_sectors : 0;
    const auto [unit, busy] = busiest_of_memory();
    add_surplus(unit == Resource::kPcie || unit == Resource::kAtomics ? unit : Resource::kL2,
                std::min(std::max(cost_of(kernel_, waste), busy - useful_time()), left()));
    all_.add_scaled(banks, std::min(cost_of(kernel_, {.bank_passes = banks.sum()}), left()),
                    Mechanism::kSharedMemory);
    if (const std::optional<InFlight>& flight = kernel_.in_flight) {
      const double waiting = flight->needed_bytes / std::max(flight->bytes, 1.0) * useful_time();
      all_.add_scaled(loads_by_sectors(kernel_), std::min(waiting - useful_time(), left()),
                      Mechanism::kMemoryLatency);
    }
    all_.add(Mechanism::kUnknown, left(), kernel_.location());
  }

  void add_useful_bytes(double time) {
    Ledger lines(kernel_);
    for (const ArrayTraffic& array : kernel_.arrays) {
      for (const InstructionStats* access : array.accesses)
        lines.add(Mechanism::kUsefulBytes, array.distinct * access->global.bytes / array.requested,
                  *access->instruction);
    }
    if (kernel_.group->addresses == nullptr)
      add_by_executions(lines, Mechanism::kUsefulBytes, 1, OpKind::kLoad, OpKind::kAsyncCopy);
    all_.add_scaled(lines, time, Mechanism::kUsefulBytes);
  }

  // What keeps `unit` busy, beside the useful bytes. Nothing, if no line is seen to.
  void add_surplus(Resource unit, double time) {
    Ledger lines(kernel_);
    if (unit == Resource::kAtomics || unit == Resource::kPcie) {
      const Mechanism mechanism =
          unit == Resource::kAtomics ? Mechanism::kAtomics : Mechanism::kHostMemory;
      for (const InstructionStats& stats : kernel_.instructions) {
        const bool loads_it = unit == Resource::kAtomics
                                  ? stats.is(Operation::kAtomic)
                                  : stats.allocation != nullptr && stats.allocation->on_host;
        if (loads_it && stats.is(Space::kGlobal))
          lines.add(mechanism, stats.lanes, *stats.instruction);
      }
      return all_.add_scaled(lines, time, mechanism);
    }
    if (unit == Resource::kTexture) {
      for (const CodeSite& site : kernel_.code()) {
        if (site.kind == CodeKind::kUnseenAccess)
          lines.add(Mechanism::kTexture, static_cast<double>(site.count),
                    kernel_.line_or_whole(site.location));
      }
      return all_.add_scaled(lines, time, Mechanism::kTexture);
    }
    add_surplus_bytes(unit, lines);
    const bool is_busier = costs_[unit] > kWorthwhile * useful_time();
    // Bytes that no view sees may well be useful.
    if (is_busier && has_unseen_accesses(*kernel_.group))
      return all_.add(Mechanism::kUnknown, time, kernel_.location());
    const bool has_surplus = lines.sum() > (kWorthwhile - 1) * kernel_.traffic->useful.total();
    if (!has_surplus && !(is_busier && kernel_.instructions.empty())) return;
    // Without the addresses, any access may be one of those.
    if (kernel_.group->addresses == nullptr)
      add_by_executions(lines, Mechanism::kWastedBytes, kBytesOfRequest, OpKind::kLoad,
                        OpKind::kStore);
    all_.add_scaled(lines, time, Mechanism::kWastedBytes);
  }

  void add_surplus_bytes(Resource unit, Ledger& lines) const {
    const double stays_before = unit == Resource::kL1 ? 0 : kFitsL1;
    for (const ArrayTraffic& array : kernel_.arrays) {
      if (array.is_read && array.size <= stays_before) continue;
      for (const InstructionStats* access : array.accesses) {
        lines.add(access->is(Operation::kAtomic) ? Mechanism::kAtomics : Mechanism::kWastedBytes,
                  kSectorBytes * access->global.sectors -
                      array.distinct * access->global.bytes / array.requested,
                  *access->instruction);
      }
    }
    for (const InstructionStats& stats : kernel_.instructions) {
      if (stats.is(Space::kLocal) &&
          !(kernel_.stalls && kernel_.stalls->has_samples_of(stats.instruction->offset / kOpBytes)))
        lines.add(Mechanism::kLocalMemory, kBytesOfRequest * stats.requests, *stats.instruction);
    }
    // Only the stalls show spills.
    add_by_executions(lines, Mechanism::kLocalMemory, kBytesOfRequest, OpKind::kLocalLoad,
                      OpKind::kLocalStore);
  }

  void add_by_executions(Ledger& lines, Mechanism mechanism, double weight, OpKind first,
                         OpKind last) const {
    for (std::uint32_t op = 0; kernel_.stalls && op < kernel_.stalls->ops().size(); ++op) {
      const OpKind kind = kernel_.stalls->ops()[op].kind;
      if (kind >= first && kind <= last)
        lines.add_op(mechanism, weight * kernel_.stalls->executions(op), op);
    }
  }

  const KernelProfile& kernel_;
  const CostModel& costs_;
  WarpTime warps_;
  Ledger all_;
};

}  // namespace

Account account_for_launch(const KernelProfile& kernel) {
  // Its shapes say what it needs. Why a library takes longer than that, its caller cannot tell.
  if (const std::optional<LibraryWork>& work = kernel.in_operator.work;
      work && kernel.group->counters == nullptr) {
    const Mechanism mechanism = work->time_of_bytes > work->time_of_operations
                                    ? Mechanism::kUsefulBytes
                                : work->example.uses_tensor_cores() ? Mechanism::kTensor
                                                                    : Mechanism::kFloat;
    const double needed = std::min(work->floor(), kernel.time);
    Account account{Basis::kShapes, {{mechanism, needed, kernel.location()}}};
    if (needed < kernel.time)
      account.rows.push_back({Mechanism::kUnknown, kernel.time - needed, kernel.location()});
    std::ranges::stable_sort(account.rows, std::greater(), &AccountRow::time);
    return account;
  }
  if (!kernel.traffic) {
    const bool is_brief = kernel.time < kTooShortNs;
    return {Basis::kTimeline,
            {{is_brief ? Mechanism::kStartingBlocks : Mechanism::kUnknown, kernel.time,
              is_brief ? kernel.launch_location() : kernel.location()}}};
  }
  return {kernel.stalls                       ? Basis::kStalls
          : kernel.group->counters != nullptr ? Basis::kCounters
                                              : Basis::kAddresses,
          LaunchAccount(kernel).rows()};
}

}  // namespace bwprobe
