#pragma once

#include <cupti.h>

#include <atomic>
#include <vector>

#include "probe/cuda/calls_named.h"

namespace bwprobe::probe {

// Between passes, CUPTI restores all the memory that the GPU can reach, and so undoes what anyone
// else wrote to it meanwhile. This watches for the calls that let someone do so.
class ReplaySafety {
 public:
  [[nodiscard]] std::vector<CUpti_CallbackId> calls() const;
  void note_call(CUpti_CallbackId id);
  void note_context(bool is_created) { contexts_ += is_created ? 1 : -1; }

  // Completes "a kernel was not replayed, as ...". Null if it may be.
  [[nodiscard]] const char* why_not() const;

 private:
  std::vector<CUpti_CallbackId> for_threads_ =
      calls_named({"cuMemHostAlloc", "cuMemAllocHost", "cuMemAllocManaged"});
  // Registered memory may be shared with another process.
  std::vector<CUpti_CallbackId> for_others_ = calls_named(
      {"cuMemHostRegister", "cuIpcGetMemHandle", "cuIpcOpenMemHandle", "cuImportExternalMemory",
       "cuMemExportToShareableHandle", "cuMemImportFromShareableHandle", "cuMemPoolExportPointer",
       "cuMemPoolImportPointer", "cuMemGetHandleForAddressRange"});
  std::atomic<bool> threads_can_write_ = false;
  std::atomic<bool> others_can_write_ = false;
  std::atomic<int> contexts_ = 0;
};

}  // namespace bwprobe::probe
