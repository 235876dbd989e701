#include "probe/addresses/sanitizer.h"

#include <mutex>

#include "probe/cuda/machine_code.h"
#include "probe/failure.h"

namespace bwprobe::probe {
namespace {

std::mutex g_mutex;
AllocationMap g_allocations;
void* g_argument = nullptr;
bool g_has_patched = false;

void SANITIZERAPI on_callback(void* /*user*/, Sanitizer_CallbackDomain domain,
                              Sanitizer_CallbackId id, const void* data) {
  if (domain == SANITIZER_CB_DOMAIN_LAUNCH && id == SANITIZER_CBID_LAUNCH_BEGIN && g_has_patched)
    sanitizerSetCallbackData(static_cast<const Sanitizer_LaunchData*>(data)->function, g_argument);
  if (domain != SANITIZER_CB_DOMAIN_RESOURCE) return;
  const auto* memory = static_cast<const Sanitizer_ResourceMemoryData*>(data);
  const std::lock_guard lock(g_mutex);
  const bool on_host = id == SANITIZER_CBID_RESOURCE_HOST_MEMORY_ALLOC;
  if (on_host || id == SANITIZER_CBID_RESOURCE_DEVICE_MEMORY_ALLOC)
    g_allocations[memory->address] = {memory->address, memory->size,
                                      (memory->flags & SANITIZER_MEMORY_FLAG_MANAGED) != 0,
                                      on_host};
  if (id == SANITIZER_CBID_RESOURCE_DEVICE_MEMORY_FREE ||
      id == SANITIZER_CBID_RESOURCE_HOST_MEMORY_FREE)
    g_allocations.erase(memory->address);
}

}  // namespace

void check(SanitizerResult result, const char* call) {
  if (result == SANITIZER_SUCCESS) return;
  const char* name = "an unknown error";
  sanitizerGetResultString(result, &name);
  throw Failure(std::string(call) + " gave " + name,
                result == SANITIZER_ERROR_MAX_LIMIT_REACHED
                    ? "another tool is attached: run bwprobe without it"
                : result == SANITIZER_ERROR_OUT_OF_MEMORY ? "leave 1 GB of the GPU's memory unused"
                                                          : "");
}

void subscribe_to_sanitizer() {
  Sanitizer_SubscriberHandle subscriber = nullptr;
  BWPROBE_SANITIZER(sanitizerSubscribe, &subscriber, on_callback, nullptr);
  BWPROBE_SANITIZER(sanitizerEnableDomain, 1, subscriber, SANITIZER_CB_DOMAIN_RESOURCE);
  BWPROBE_SANITIZER(sanitizerEnableCallback, 1, subscriber, SANITIZER_CB_DOMAIN_LAUNCH,
                    SANITIZER_CBID_LAUNCH_BEGIN);
}

void set_patch_argument(void* argument) { g_argument = argument; }

bool patch_global_accesses(CUmodule module, const std::string& prefix) {
  // By number, since the headers and the libraries of CUDA 12 may lack them.
  constexpr auto kBulkPatches = std::to_array<std::pair<int, const char*>>(
      {{30, "bwprobe_bulk_load"}, {35, "bwprobe_bulk_store"}, {37, "bwprobe_bulk_reduction"}});
  g_has_patched = true;
  BWPROBE_SANITIZER(sanitizerPatchInstructions, SANITIZER_INSTRUCTION_GLOBAL_MEMORY_ACCESS, module,
                    (prefix + "_global_access").c_str());
  BWPROBE_SANITIZER(sanitizerPatchInstructions, SANITIZER_INSTRUCTION_MEMCPY_ASYNC, module,
                    (prefix + "_async_copy").c_str());
  return std::ranges::all_of(kBulkPatches, [&](const auto& entry) {
    return sanitizerPatchInstructions(static_cast<Sanitizer_InstructionId>(entry.first), module,
                                      entry.second) == SANITIZER_SUCCESS;
  });
}

bool is_unseen(CodeKind kind, bool sees_bulk_copies) {
  return kind == CodeKind::kUnseenAccess || (kind == CodeKind::kBulkCopy && !sees_bulk_copies);
}

bool has_unseen_accesses(const replayer::LoadedKernel& kernel, bool sees_bulk_copies) {
  return std::ranges::any_of(
      notable_instructions(kernel.cubin, kernel.name()),
      [&](const auto& found) { return is_unseen(found.second, sees_bulk_copies); });
}

AllocationMap allocations_of(const replayer::Memory& memory) {
  std::unique_lock lock(g_mutex);
  AllocationMap all = g_allocations;
  lock.unlock();
  // There the driver knows only our pieces, which are larger than what the program asked for.
  std::erase_if(all, [&](const auto& entry) { return memory.is_reserved(entry.first); });
  Allocation* mapped = nullptr;
  for (const auto& [address, allocation] : memory.allocations()) {
    if (allocation.memory == journal::Memory::kVariable) continue;
    const std::uint64_t here = memory.here(address);
    if (allocation.memory == journal::Memory::kMapped && mapped != nullptr &&
        mapped->end() == here) {
      mapped->size += allocation.size;
      continue;
    }
    all[here] = {here, allocation.size, allocation.memory == journal::Memory::kManaged,
                 allocation.memory == journal::Memory::kPinned};
    mapped = allocation.memory == journal::Memory::kMapped ? &all[here] : nullptr;
  }
  return all;
}

}  // namespace bwprobe::probe
