#include "probe/saving/saver.h"

#include <cstring>
#include <utility>

#include <unistd.h>

#include "probe/guest/guest.h"
#include "probe/mapped_file.h"
#include "probe/saving/hooks.h"
#include "probe/timeline/callbacks.h"

namespace bwprobe::probe {
namespace {

// A kernel's later launches mostly point to the same allocations, or to their like.
constexpr std::uint64_t kEarlyLaunches = 8;

Saver* g_saver = nullptr;

std::uint64_t hash_of(std::initializer_list<std::uint64_t> values) {
  std::uint64_t hash = 0;
  for (const std::uint64_t value : values) hash = (hash ^ hash >> 29) * 0x9e3779b97f4a7c15 + value;
  return hash;
}

}  // namespace

Saver* Saver::get() { return g_saver; }

void Saver::start() {
  if (!guest::plan()->saves) return;
  const std::string directory = guest::run_directory();
  auto* const budget =
      (new MappedFile(directory + "/" + journal::kBudgetFile, MappedFile::Access::kWrite))
          ->as<journal::Budget>();
  if (budget == nullptr) return;
  ++budget->processes;
  g_saver =
      new Saver(journal::journal_file(directory, getpid()), *budget, guest::plan()->has_windows);
  for (CUpti_CallbackId id = 0; id < kHooks.size(); ++id) {
    if (kHooks[id].before != nullptr || kHooks[id].after != nullptr)
      watch(CUPTI_CB_DOMAIN_DRIVER_API, id, When::kAlways);
  }
}

void Saver::enter_window() {
  writer.open();
  keeper.save_what_is_there();
}

void Saver::leave_window(bool is_gpu_idle) {
  keeper.release();
  if (is_gpu_idle) keeper.save_the_rest();
  keeper.stop();
  writer.close();
}

void Saver::before_call(CUpti_CallbackId id, const CUpti_CallbackData& data) {
  if (id >= kHooks.size() || kHooks[id].before == nullptr) return;
  const Time start = guest::now();
  kHooks[id].before(*this, data.functionParams);
  // It may wait as the call would have, and records the rest of its time itself.
  guest::time_in_probe() -= guest::now() - start;
}

void Saver::after_call(CUpti_CallbackId id, const CUpti_CallbackData& data) {
  if (id < kHooks.size() && kHooks[id].after != nullptr)
    kHooks[id].after(*this, data.functionParams);
}

bool Saver::note_launch(const CUpti_CallbackData& data, const journal::Origin& origin,
                        std::uint32_t site) {
  const Launch launch = decode_launch(data.functionName, data.functionParams);
  const std::uint64_t count = writer.admit(
      hash_of({site, bits_of(launch.function)}),
      hash_of({launch.grid.x, launch.grid.count(), launch.block.x, launch.block.count()}));
  if (count == 0) return false;
  CUlaunchAttribute cooperative{CU_LAUNCH_ATTRIBUTE_COOPERATIVE};
  cooperative.value.cooperative = 1;
  const bool is_cooperative =
      std::string_view(data.functionName).starts_with("cuLaunchCooperative");
  return code.note_launch(launch,
                          is_cooperative ? std::span(&std::as_const(cooperative), 1)
                                         : attributes_of(data.functionName, data.functionParams),
                          origin, count <= kEarlyLaunches);
}

bool Saver::note_transfers(Transfers transfers, const journal::Origin& origin, const Call& call,
                           CUstream stream) {
  bool is_saved = writer.admit(call.site, call.amount) > 0;
  for (journal::Copy& copy : transfers.copies) {
    copy.origin = origin;
    keeper.host_values().after_write(copy.to.address);
    if (is_saved) keeper.note_copy(copy, call.site, stream, call.kind == CallKind::kCopy);
    is_saved = is_saved && writer.append(copy);
  }
  for (journal::Memset& memset : transfers.memsets) {
    memset.origin = origin;
    keeper.host_values().after_write(memset.address);
    is_saved = is_saved && writer.append(memset);
  }
  if (call.kind == CallKind::kCopy) keeper.host_values().after_wait();
  return is_saved;
}

bool Saver::note(const Api& api, const CUpti_CallbackData& data, const Call& call,
                 CUstream stream) {
  if (call.kind == CallKind::kEventRecord && has_timed_events)
    guest::latest_timer_mark() = call.start;
  if (only_waits(call.kind)) keeper.host_values().after_wait();
  if (!queues_work(call.kind) && !allocates(call.kind) && call.kind != CallKind::kPoolAlloc)
    return true;
  journal::Origin origin{call.correlation, current_device()};
  const auto allocate = [&](journal::Memory memory) {
    const journal::Allocation allocation{call.object, call.amount, memory, origin.device};
    if (allocation.size > 0 && writer.append(allocation))
      keeper.note_allocation(allocation, call.site);
    return true;
  };
  switch (call.kind) {
    case CallKind::kLaunch:
      return note_launch(data, origin, call.site);
    case CallKind::kGraphLaunch:
      origin.graph = bits_of(static_cast<const cuGraphLaunch_params*>(data.functionParams)->hGraph);
      keeper.note_launch({}, {});
      return writer.admit(hash_of({call.site, origin.graph}), 0) > 0 &&
             writer.append(journal::GraphLaunch{origin});
    case CallKind::kCopy:
    case CallKind::kCopyAsync:
    case CallKind::kMemset:
      return note_transfers(api.transfers(data.functionParams), origin, call, stream);
    case CallKind::kAlloc:
    case CallKind::kPoolAlloc:
      return allocate(journal::Memory::kDevice);
    case CallKind::kAllocManaged:
      return allocate(journal::Memory::kManaged);
    case CallKind::kAllocHost:
      // Memory that is only registered may be gone with no call to say so.
      if (std::strstr(data.functionName, "Register") == nullptr)
        keeper.host_values().add({call.object, call.amount});
      return allocate(journal::Memory::kPinned);
    default:
      return true;
  }
}

}  // namespace bwprobe::probe
