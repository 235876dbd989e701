#include "probe/timeline/api_table.h"

#include <cmath>

namespace bwprobe::probe {
namespace {

// The driver names like parameters alike in all its calls, so one decoder serves them all.
template <class Parameters>
Arguments decode(const void* parameters) {
  [[maybe_unused]] const auto* p = static_cast<const Parameters*>(parameters);
  Arguments a;
  // clang-format off
  if constexpr (requires { p->hStream; }) a.stream = p->hStream;
  if constexpr (requires { p->stream; }) a.stream = p->stream;
  if constexpr (requires { p->config; }) a.stream = p->config == nullptr ? nullptr : p->config->hStream;
  if constexpr (requires { p->hEvent; }) a.object = bits_of(p->hEvent);
  if constexpr (requires { p->event; }) a.object = bits_of(p->event);
  if constexpr (requires { p->nodeParams; }) {
    if (p->nodeParams->type == CU_GRAPH_NODE_TYPE_EVENT_RECORD) a.object = bits_of(p->nodeParams->eventRecord.event);
  }
  if constexpr (requires { p->hEvent; p->flags; }) a.is_external = (p->flags & CU_EVENT_RECORD_EXTERNAL) != 0;
  if constexpr (requires { p->dst; }) a.object = bits_of(p->dst);
  if constexpr (requires { p->dstHost; }) a.object = bits_of(p->dstHost);
  if constexpr (requires { p->dstDevice; }) a.object = bits_of(p->dstDevice);
  if constexpr (requires { p->src; }) a.other = bits_of(p->src);
  if constexpr (requires { p->srcHost; }) a.other = bits_of(p->srcHost);
  if constexpr (requires { p->srcDevice; }) a.other = bits_of(p->srcDevice);
  if constexpr (requires { p->ByteCount; }) a.amount = p->ByteCount;
  if constexpr (requires { p->bytesize; }) a.amount = p->bytesize;
  if constexpr (requires { p->pPitch; }) a.amount = *p->pPitch * p->Height;
  if constexpr (requires { p->p; }) a.object = bits_of(p->p);
  if constexpr (requires { p->pp; }) a.object = bits_of(*p->pp);
  if constexpr (requires { *p->dptr; }) a.object = *p->dptr;
  else if constexpr (requires { p->dptr; }) a.object = p->dptr;
  if constexpr (requires { p->pMilliseconds; }) {
    a = {{}, bits_of(p->hStart), bits_of(p->hEnd), static_cast<std::uint64_t>(std::llround(std::abs(1e6 * *p->pMilliseconds)))};
  }
  // clang-format on
  return a;
}

template <class Parameters, CallKind kKind>
constexpr Api api_of(bool per_thread_default) {
  Api api{kKind, decode<Parameters>, per_thread_default};
  if constexpr (kKind == CallKind::kCopy || kKind == CallKind::kCopyAsync ||
                kKind == CallKind::kMemset)
    api.transfers = decode_transfers<Parameters>;
  return api;
}

struct NoParameters {};

#define BARE(name, kind) t[CUPTI_DRIVER_TRACE_CBID_##name] = {CallKind::kind, decode<NoParameters>}
#define PLAIN(name, kind) \
  t[CUPTI_DRIVER_TRACE_CBID_##name] = api_of<name##_params, CallKind::kind>(false)
#define BOTH(name, suffix, kind) \
  PLAIN(name, kind);             \
  t[CUPTI_DRIVER_TRACE_CBID_##name##suffix] = api_of<name##_params, CallKind::kind>(true)
#define COPY(name, version)          \
  BOTH(name##version, _ptds, kCopy); \
  BOTH(name##Async##version, _ptsz, kCopyAsync)
#define MEMSET(name)               \
  BOTH(name##_v2, _ptds, kMemset); \
  BOTH(name##Async, _ptsz, kMemset)

constexpr ApiTable make_table() {
  ApiTable t{};
  BOTH(cuLaunchKernel, _ptsz, kLaunch);
  BOTH(cuLaunchKernelEx, _ptsz, kLaunch);
  BOTH(cuLaunchCooperativeKernel, _ptsz, kLaunch);
  BOTH(cuGraphLaunch, _ptsz, kGraphLaunch);
  BOTH(cuLaunchHostFunc, _ptsz, kHostFunction);
  BOTH(cuStreamAddCallback, _ptsz, kHostFunction);

  COPY(cuMemcpy, );
  COPY(cuMemcpyPeer, );
  COPY(cuMemcpy3DPeer, );
  COPY(cuMemcpyHtoD, _v2);
  COPY(cuMemcpyDtoH, _v2);
  COPY(cuMemcpyDtoD, _v2);
  COPY(cuMemcpyHtoA, _v2);
  COPY(cuMemcpyAtoH, _v2);
  COPY(cuMemcpy2D, _v2);
  COPY(cuMemcpy3D, _v2);
  BOTH(cuMemcpy2DUnaligned_v2, _ptds, kCopy);
  BOTH(cuMemcpyAtoD_v2, _ptds, kCopy);
  BOTH(cuMemcpyDtoA_v2, _ptds, kCopy);
  BOTH(cuMemcpyAtoA_v2, _ptds, kCopy);
  MEMSET(cuMemsetD8);
  MEMSET(cuMemsetD16);
  MEMSET(cuMemsetD32);
  MEMSET(cuMemsetD2D8);
  MEMSET(cuMemsetD2D16);
  MEMSET(cuMemsetD2D32);
  BOTH(cuMemPrefetchAsync, _ptsz, kPrefetch);
  // CUDA 12.6 declares only the per-thread form's parameters, which are the same.
  using cuMemPrefetchAsync_v2_params = cuMemPrefetchAsync_v2_ptsz_params;
  BOTH(cuMemPrefetchAsync_v2, _ptsz, kPrefetch);

  BOTH(cuEventRecord, _ptsz, kEventRecord);
  BOTH(cuEventRecordWithFlags, _ptsz, kEventRecord);
  BOTH(cuStreamWaitEvent, _ptsz, kStreamWait);
  PLAIN(cuCtxRecordEvent, kContextEventRecord);
  PLAIN(cuGreenCtxRecordEvent, kContextEventRecord);
  PLAIN(cuCtxWaitEvent, kContextWait);
  PLAIN(cuGreenCtxWaitEvent, kContextWait);
  PLAIN(cuGraphAddEventRecordNode, kEventInGraph);
  PLAIN(cuGraphEventRecordNodeSetEvent, kEventInGraph);
  PLAIN(cuGraphExecEventRecordNodeSetEvent, kEventInGraph);
  PLAIN(cuGraphAddNode_v2, kEventInGraph);
  BOTH(cuStreamSynchronize, _ptsz, kStreamSync);
  BOTH(cuStreamQuery, _ptsz, kStreamSync);
  PLAIN(cuEventSynchronize, kEventSync);
  PLAIN(cuEventQuery, kEventSync);
  PLAIN(cuEventElapsedTime, kEventElapsed);
  BARE(cuCtxSynchronize, kContextSync);
  BARE(cuCtxDestroy_v2, kContextSync);
  BARE(cuDevicePrimaryCtxReset, kContextSync);
  BARE(cuDevicePrimaryCtxReset_v2, kContextSync);

  PLAIN(cuMemAlloc_v2, kAlloc);
  PLAIN(cuMemAllocPitch_v2, kAlloc);
  PLAIN(cuMemAllocManaged, kAllocManaged);
  PLAIN(cuMemHostAlloc, kAllocHost);
  PLAIN(cuMemAllocHost_v2, kAllocHost);
  PLAIN(cuMemHostRegister_v2, kAllocHost);
  PLAIN(cuMemFree_v2, kFree);
  PLAIN(cuMemFreeHost, kFree);
  PLAIN(cuMemHostUnregister, kFree);
  BOTH(cuMemAllocAsync, _ptsz, kPoolAlloc);
  BOTH(cuMemAllocFromPoolAsync, _ptsz, kPoolAlloc);
  BOTH(cuMemFreeAsync, _ptsz, kOtherMemory);
  BARE(cuMemCreate, kOtherMemory);
  BARE(cuMemMap, kOtherMemory);
  BARE(cuMemSetAccess, kOtherMemory);
  BARE(cuMemUnmap, kOtherMemory);
  BARE(cuMemRelease, kOtherMemory);
  BARE(cuArrayCreate_v2, kOtherMemory);
  BARE(cuArray3DCreate_v2, kOtherMemory);
  BARE(cuMipmappedArrayCreate, kOtherMemory);
  BARE(cuArrayDestroy, kOtherMemory);
  BARE(cuMipmappedArrayDestroy, kOtherMemory);

  BARE(cuDevicePrimaryCtxRetain, kCreateContext);
  BARE(cuCtxCreate_v2, kCreateContext);
  BARE(cuCtxCreate_v3, kCreateContext);
  BARE(cuCtxCreate_v4, kCreateContext);
  BARE(cuGreenCtxCreate, kCreateContext);
  BARE(cuModuleLoad, kLoadModule);
  BARE(cuModuleLoadData, kLoadModule);
  BARE(cuModuleLoadDataEx, kLoadModule);
  BARE(cuModuleLoadFatBinary, kLoadModule);
  BARE(cuLibraryLoadData, kLoadModule);
  BARE(cuLibraryLoadFromFile, kLoadModule);
#if CUDA_VERSION >= 12080
  PLAIN(cuEventElapsedTime_v2, kEventElapsed);
  BOTH(cuMemcpyBatchAsync, _ptsz, kCopyAsync);
  BOTH(cuMemcpy3DBatchAsync, _ptsz, kCopyAsync);
  BOTH(cuMemBatchDecompressAsync, _ptsz, kCopyAsync);
#endif
#if CUDA_VERSION >= 13000
  BARE(cuCtxSynchronize_v2, kContextSync);
  BOTH(cuMemcpyBatchAsync_v2, _ptsz, kCopyAsync);
  BOTH(cuMemcpy3DBatchAsync_v2, _ptsz, kCopyAsync);
  BOTH(cuMemPrefetchBatchAsync, _ptsz, kPrefetch);
  BOTH(cuMemDiscardAndPrefetchBatchAsync, _ptsz, kPrefetch);
#endif
  return t;
}

}  // namespace

constinit const ApiTable kApis = make_table();

}  // namespace bwprobe::probe
