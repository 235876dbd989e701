// A replay goes forward from the program's inputs. Memory that is copied after a launch has lost
// what the launch destroyed, and a copy before it would fall inside the program's timers.

#include "probe/replayer/player.h"

#include <utility>

#include "probe/cuda/describe_device.h"
#include "probe/cuda/machine_code.h"
#include "probe/cuda/outline.h"
#include "probe/failure.h"

namespace bwprobe::replayer {
namespace {

using Reason = UnreplayedKernel::Reason;

// A launch is given this much, and this many times the program's longest.
constexpr Time kLeastTimeForLaunch = 2 * kSecond;
constexpr Time kTimesTheLongest = 10;
constexpr Time kTimeToSetUpView = 10 * kSecond;

}  // namespace

CUdevice find_gpu(const Device& device) {
  int count = 0;
  BWPROBE_DRIVER(cuDeviceGetCount, &count);
  for (CUdevice handle = 0; handle < count; ++handle) {
    if (probe::uuid_of(handle) == device.uuid) return handle;
  }
  throw probe::Failure("the GPU that the program used is hidden from bwprobe",
                       "give bwprobe the program's CUDA_VISIBLE_DEVICES");
}

Player::Player(const Job& job, Link& link)
    : link_(link),
      device_(job.plan.device),
      handle_(find_gpu(device_)),
      journal_(job.journal),
      memory_(journal_, device_.ordinal, handle_) {
  if (journal_.steps().empty())
    throw probe::Failure("the program's calls could not be saved", "check that TMPDIR has room");
  if (memory_.has_moved_device_memory() && !job.may_move_memory) throw AddressesTaken();
  if (const CUresult result = cuDevicePrimaryCtxRetain(&context_, handle_);
      result != CUDA_SUCCESS) {
    throw probe::Failure(std::string("the GPU cannot be had for a replay (") +
                             probe::DriverError::name_of(result) + ")",
                         "record when no other process fills it, or holds it in exclusive mode");
  }
  BWPROBE_DRIVER(cuCtxSetCurrent, context_);
  // The heap's size is fixed once code that uses it is loaded, which we do sooner than the program.
  for (const journal::Entry& entry : journal_.entries()) {
    if (const auto* limit = std::get_if<journal::Limit>(&entry);
        limit != nullptr && limit->which == CU_LIMIT_MALLOC_HEAP_SIZE)
      cuCtxSetLimit(CU_LIMIT_MALLOC_HEAP_SIZE, limit->value);
  }
}

void Player::load_code(std::uint32_t last_call) {
  const journal::Entries* before = nullptr;
  for (const journal::Step& step : journal_.steps()) {
    if (step.call > last_call || step.device != device_.ordinal ||
        std::exchange(before, step.entries.get()) == step.entries.get())
      continue;
    link_.watch();
    for (const journal::Entry* entry : *step.entries) {
      if (const auto* launch = std::get_if<journal::Launch>(entry)) code_.kernel(launch->kernel);
    }
  }
}

void Player::play(const Job& job, const Listener& listener) {
  const ReplayPlan& plan = job.plan;
  if (job.maps_all_memory) memory_.map_all();
  longest_kernel_ = plan.longest_kernel;
  left_out_.insert(plan.left_out_kernels.begin(), plan.left_out_kernels.end());
  std::set<std::uint32_t> needed = plan.needed_calls();
  // A patch reaches only the kernels that are loaded.
  if (!needed.empty()) load_code(*needed.rbegin());
  for (const journal::Step& step : journal_.steps()) {
    if (needed.empty()) return;
    needed.erase(step.call);
    if (std::ranges::binary_search(plan.left_out_calls, step.call)) continue;
    launches_in_call_.clear();
    for (const journal::Entry* entry : *step.entries) replay(*entry, step, listener);
  }
}

void Player::rewind() {
  BWPROBE_DRIVER(cuCtxSynchronize);
  objects_.destroy_all();
  memory_.free({.address = 0, .size = UINT64_MAX});
  // Their variables have changed.
  code_.unload();
  polls_.clear();
}

void Player::replay(const journal::Entry& entry, const journal::Step& step,
                    const Listener& listener) {
  link_.watch();
  std::visit(
      [&]<class Record>(const Record& record) {
        if constexpr (std::is_same_v<Record, journal::Launch>) {
          if (step.device == device_.ordinal) replay(record, step.call, listener);
        } else if constexpr (std::is_same_v<Record, journal::Copy> ||
                             std::is_same_v<Record, journal::Memset>) {
          FollowedWork bytes = transfers_.replay(record);
          if (step.call != 0 && bytes.written[0].bytes > 0)
            listener.on_transfer(step.call, std::move(bytes));
        } else if constexpr (std::is_same_v<Record, journal::Allocation>) {
          listener.before_allocation(record.size);
          memory_.allocate(record);
        } else if constexpr (std::is_same_v<Record, journal::Variable>) {
          if (const std::uint64_t here = code_.address_of(record))
            memory_.add_variable(record, here);
        } else if constexpr (std::is_same_v<Record, journal::Limit>) {
          cuCtxSetLimit(static_cast<CUlimit>(record.which), record.value);
        } else {
          // Copies and memsets may still be using what goes.
          BWPROBE_DRIVER(cuStreamSynchronize, nullptr);
          if constexpr (std::is_same_v<Record, journal::Free>) memory_.free(record);
          if constexpr (std::is_same_v<Record, journal::Object>) objects_.replay(record);
        }
      },
      entry);
}

// A kernel that waits leaves room for others, and reads what they write as that requires.
bool Player::may_wait(const Due& due) {
  const std::uint64_t blocks = due.noted.grid.count();
  bool shares_memory = false;
  journal::for_each_word(blocks > device_.sm_count ? std::string_view() : due.noted.parameters,
                         [&](std::uint64_t word, std::size_t) {
                           const journal::Allocation* memory = memory_.find(word);
                           shares_memory =
                               shares_memory ||
                               (memory != nullptr && memory->has_other_writers() &&
                                (memory->memory != journal::Memory::kManaged || blocks == 1));
                         });
  if (!shares_memory) return false;
  const auto [known, is_new] = polls_.try_emplace(&due.kernel);
  if (is_new)
    known->second = probe::may_poll(due.kernel.cubin, due.kernel.name(), device_.compute_major);
  return known->second;
}

void Player::replay(const journal::Launch& launch, std::uint32_t call, const Listener& listener) {
  const LoadedKernel& kernel = code_.kernel(launch.kernel);
  Due due{kernel, launch, call, launches_in_call_[{kernel.name(), launch.grid, launch.block}]++,
          launch.parameters};
  memory_.relocate(due.parameters);
  if (may_wait(due)) {
    leave_out(kernel.name(), Reason::kWaits);
    return listener.on_waiting_launch(due);
  }
  if (left_out_.contains(kernel.name())) return;
  if (memory_.lacks_room_for(launch.parameters)) return leave_out(kernel.name(), Reason::kNoRoom);
  const bool lacks_textures =
      !objects_.have_their_handles() &&
      probe::has_instruction(kernel.cubin, kernel.name(), &probe::MachineInstruction::uses_texture);
  try {
    if (kernel.function == nullptr || lacks_textures) throw Refused();
    listener.on_launch(due);
  } catch (const Refused&) {
    leave_out(kernel.name(), Reason::kRefused);
  }
}

void Player::leave_out(const std::string& kernel, Reason reason) {
  if (reported_.insert(kernel).second) link_.send(UnreplayedKernel{kernel, reason});
}

CUstream Player::stream_with(std::uint32_t sm_count) {
  if (sm_count >= device_.sm_count) return nullptr;
  const auto [entry, is_new] = streams_.try_emplace(sm_count);
  if (!is_new) return entry->second;
  CUdevResource all{};
  CUdevResource part{};
  unsigned parts = 1;
  CUdevResourceDesc description = nullptr;
  CUgreenCtx green = nullptr;
  BWPROBE_DRIVER(cuDeviceGetDevResource, handle_, &all, CU_DEV_RESOURCE_TYPE_SM);
  BWPROBE_DRIVER(cuDevSmResourceSplitByCount, &part, &parts, &all, nullptr, 0, sm_count);
  BWPROBE_DRIVER(cuDevResourceGenerateDesc, &description, &part, 1);
  BWPROBE_DRIVER(cuGreenCtxCreate, &green, description, handle_, CU_GREEN_CTX_DEFAULT_STREAM);
  BWPROBE_DRIVER(cuGreenCtxStreamCreate, &entry->second, green, CU_STREAM_NON_BLOCKING, 0);
  return entry->second;
}

void Player::run(const Due& due, std::uint32_t sm_count, int slowdown) {
  const journal::Launch& launch = due.noted;
  CUfunction function = due.kernel.function;
  if (int most = 0; launch.shared_bytes > 0 &&
                    cuFuncGetAttribute(&most, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                       function) == CUDA_SUCCESS &&
                    static_cast<std::uint32_t>(most) < launch.shared_bytes)
    cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                       static_cast<int>(launch.shared_bytes));
  std::vector<void*> arguments;
  for (const probe::Parameter& parameter : due.kernel.parameters) {
    // Then it is another kernel of the same name.
    if (parameter.offset + parameter.size > due.parameters.size()) throw Refused();
    arguments.push_back(const_cast<char*>(&due.parameters[parameter.offset]));
  }
  const std::span<const CUlaunchAttribute> attributes = due.attributes();
  const CUlaunchConfig config{launch.grid.x,
                              launch.grid.y,
                              launch.grid.z,
                              launch.block.x,
                              launch.block.y,
                              launch.block.z,
                              launch.shared_bytes,
                              stream_with(sm_count),
                              const_cast<CUlaunchAttribute*>(attributes.data()),
                              static_cast<unsigned>(attributes.size())};
  BWPROBE_DRIVER(cuStreamSynchronize, nullptr);
  link_.watch(due.kernel.name(), (slowdown > 1 ? kTimeToSetUpView : kLeastTimeForLaunch) +
                                     slowdown * kTimesTheLongest * longest_kernel_);
  const CUresult launched = cuLaunchKernelEx(&config, function, arguments.data(), nullptr);
  if (const CUresult ended = cuStreamSynchronize(config.hStream); ended != CUDA_SUCCESS)
    throw Fault(probe::DriverError::name_of(ended));
  link_.watch();
  if (launched != CUDA_SUCCESS) throw Refused();
}

}  // namespace bwprobe::replayer
