#include "probe/timeline/streams.h"

#include <atomic>
#include <map>
#include <mutex>

#include "probe/cuda/check.h"
#include "probe/guest/guest.h"

namespace bwprobe::probe {
namespace {

StreamKind kind_of(CUstream stream) {
  if (stream == CU_STREAM_LEGACY) return StreamKind::kLegacy;
  if (stream == CU_STREAM_PER_THREAD) return StreamKind::kPerThread;
  unsigned flags = 0;
  cuStreamGetFlags(stream, &flags);
  return (flags & CU_STREAM_NON_BLOCKING) != 0 ? StreamKind::kNonBlocking : StreamKind::kBlocking;
}

std::uint32_t sm_count_of(CUstream stream) {
  CUgreenCtx green = nullptr;
  CUdevResource resource{};
  if (cuStreamGetGreenCtx(stream, &green) == CUDA_SUCCESS && green != nullptr)
    cuGreenCtxGetDevResource(green, &resource, CU_DEV_RESOURCE_TYPE_SM);
  return resource.sm.smCount;
}

std::uint32_t look_up(const CUpti_CallbackData& call, CUstream stream) {
  static auto* const mutex = new std::mutex;
  static auto* const known = new std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint32_t>;

  // Handles are reused after a stream is destroyed; ids are not. A stream that was made by the
  // program may belong to another context than the current one.
  const bool is_default = stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
  std::uint32_t id = 0;
  BWPROBE_CUPTI(cuptiGetStreamIdEx, is_default ? call.context : nullptr,
                is_default ? nullptr : stream, stream == CU_STREAM_PER_THREAD, &id);

  std::unique_lock lock(*mutex);
  const std::pair key(call.contextUid, id);
  if (const auto entry = known->find(key); entry != known->end()) return entry->second;
  // The driver calls us under its own locks, so ours is not held while we call it.
  lock.unlock();
  const StreamKind kind = kind_of(stream);
  const std::uint32_t sm_count = sm_count_of(stream);
  lock.lock();
  const auto [entry, is_new] = known->emplace(key, known->size());
  if (is_new) guest::append(Stream{call.contextUid, id, kind, sm_count});
  return entry->second;
}

std::atomic<std::uint64_t> g_epoch = 1;

}  // namespace

std::uint32_t stream_index(const CUpti_CallbackData& call, CUstream stream) {
  using Key = std::tuple<std::uint64_t, std::uint32_t, CUstream>;
  thread_local std::pair<Key, std::uint32_t> latest;
  if (const Key key{g_epoch, call.contextUid, stream}; key != latest.first)
    latest = {key, look_up(call, stream)};
  return latest.second;
}

void note_stream_destroyed() { ++g_epoch; }

}  // namespace bwprobe::probe
