#include "probe/saving/hooks.h"

#include "probe/guest/guest.h"
#include "probe/saving/saver.h"

namespace bwprobe::probe {
namespace {

using journal::Memory;
using What = journal::Object::What;
using Hooks = std::array<Hook, CUPTI_DRIVER_TRACE_CBID_SIZE>;

template <class... Part>
void note_object(Saver& saver, What what, std::uint64_t handle, const Part*... parts) {
  journal::Object object{what, handle};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a part may be a handle.
  (object.description.append(reinterpret_cast<const char*>(parts), parts ? sizeof(Part) : 0), ...);
  saver.writer.append(object);
}

void note_array(Saver& saver, const cuArrayCreate_v2_params& p) {
  const CUDA_ARRAY_DESCRIPTOR& flat = *p.pAllocateArray;
  const CUDA_ARRAY3D_DESCRIPTOR array{flat.Width, flat.Height, 0, flat.Format, flat.NumChannels};
  note_object(saver, What::kArray, bits_of(*p.pHandle), &array);
}

// With a size of 0, the driver is asked for it.
void note_memory(Saver& saver, Memory memory, CUdeviceptr address, std::size_t size = 0) {
  if (size == 0 && cuMemGetAddressRange(&address, &size, address) != CUDA_SUCCESS) return;
  const journal::Allocation allocation{address, size, memory, current_device()};
  if (saver.writer.append(allocation))
    saver.keeper.note_allocation(allocation, static_cast<std::uint32_t>(address >> 8));
}

void before_async_free(Saver& saver, const cuMemFreeAsync_params& p, CUstream by_default) {
  if (!is_capturing(p.hStream))
    saver.keeper.before_free(p.dptr, 0, p.hStream != nullptr ? p.hStream : by_default);
}

void before_context_ends(Saver& saver, CUcontext context) {
  const InContext current(context);
  if (saver.keeper.has_more_to_save() && cuCtxSynchronize() == CUDA_SUCCESS)
    saver.keeper.save_the_rest();
}

std::atomic<int>& users_of_primary_context(CUdevice device) {
  static std::array<std::atomic<int>, 256> counts{};
  return counts[static_cast<std::size_t>(device) % counts.size()];
}

void before_release(Saver& saver, CUdevice device) {
  if (--users_of_primary_context(device) <= 0) before_context_ends(saver, nullptr);
}

// At most, with elements of 16 bytes.
std::uint64_t bytes_of_array(std::size_t width, std::size_t height, std::size_t depth = 1) {
  return 16 * width * std::max<std::size_t>(height, 1) * std::max<std::size_t>(depth, 1);
}

void before_array(Saver& saver, const CUDA_ARRAY3D_DESCRIPTOR* array) {
  if (array != nullptr)
    saver.keeper.before_allocation(bytes_of_array(array->Width, array->Height, array->Depth));
}

template <class Parameters>
void note_variable(Saver& saver, const Parameters& p) {
  CUmodule module = nullptr;
  if constexpr (requires { p.hmod; }) {
    module = p.hmod;
  } else {
    cuLibraryGetModule(&module, p.library);
  }
  CUdeviceptr address = 0;
  std::size_t size = 0;
  if (p.dptr != nullptr && cuModuleGetGlobal(&address, &size, module, p.name) == CUDA_SUCCESS)
    saver.code.note_variable(module, p.name, *p.dptr, size);
}

// Walking a graph takes time that the program would not have spent.
template <class Note>
void as_overhead(Note note) {
  const Time start = guest::now();
  note();
  guest::append(Overhead{OverheadKind::kProfiler, start, guest::now() - start});
}

// The body sees the Saver as `s`, and the call's parameters as `p`.
#define HOOK(when, name, parameters, ...)                                                     \
  t[CUPTI_DRIVER_TRACE_CBID_##name].when = []([[maybe_unused]] Saver& s, const void* given) { \
    [[maybe_unused]] const auto& p = *static_cast<const parameters##_params*>(given);         \
    __VA_ARGS__;                                                                              \
  }
#define BEFORE(name, ...) HOOK(before, name, name, __VA_ARGS__)
#define AFTER(name, ...) HOOK(after, name, name, __VA_ARGS__)
#define LOOKUP(name, module)                \
  BEFORE(name, CodeNotes::before_lookup()); \
  AFTER(name, s.code.after_lookup(*p.module))
// All these calls' parameters begin alike.
#define INSTANTIATE(name)                        \
  HOOK(after, name, cuGraphInstantiateWithFlags, \
       as_overhead([&] { s.graphs.note_instantiated(*p.phGraphExec, p.hGraph); }))
#define CHANGE(name, now) AFTER(name, s.graphs.note_changed(p.hGraphExec, p.hNode, now))

constexpr void add_memory_hooks(Hooks& t) {
  BEFORE(cuMemAlloc_v2, s.keeper.before_allocation(p.bytesize));
  BEFORE(cuMemAllocPitch_v2, s.keeper.before_allocation(p.WidthInBytes * p.Height));
  BEFORE(cuMemAllocManaged, s.keeper.before_allocation(p.bytesize));
  BEFORE(cuMemAllocAsync, s.keeper.before_allocation(p.bytesize));
  BEFORE(cuMemAllocAsync_ptsz, s.keeper.before_allocation(p.bytesize));
  BEFORE(cuMemAllocFromPoolAsync, s.keeper.before_allocation(p.bytesize));
  BEFORE(cuMemAllocFromPoolAsync_ptsz, s.keeper.before_allocation(p.bytesize));
  BEFORE(cuMemCreate, s.keeper.before_allocation(p.size));
  BEFORE(cuArrayCreate_v2, if (const auto* flat = p.pAllocateArray) s.keeper.before_allocation(
                               bytes_of_array(flat->Width, flat->Height)));
  BEFORE(cuArray3DCreate_v2, before_array(s, p.pAllocateArray));
  BEFORE(cuMipmappedArrayCreate, before_array(s, p.pMipmappedArrayDesc));
  BEFORE(cuCtxSetLimit, s.keeper.release());
  AFTER(cuMemGetInfo_v2, if (p.free != nullptr)* p.free += s.keeper.held_bytes_here());
  AFTER(cuMemMap, note_memory(s, Memory::kMapped, p.ptr, p.size));
  AFTER(cuIpcOpenMemHandle_v2, note_memory(s, Memory::kForeign, *p.pdptr));
  AFTER(cuMemPoolImportPointer, note_memory(s, Memory::kForeign, *p.ptr_out));
  AFTER(cuExternalMemoryGetMappedBuffer,
        note_memory(s, Memory::kForeign, *p.devPtr, p.bufferDesc->size));
  BEFORE(cuMemFree_v2, s.keeper.before_free(p.dptr, 0, {}));
  BEFORE(cuMemFreeHost, s.keeper.before_free(bits_of(p.p), 0, {}));
  BEFORE(cuMemHostUnregister, s.keeper.before_free(bits_of(p.p), 0, {}));
  BEFORE(cuIpcCloseMemHandle, s.keeper.before_free(p.dptr, 0, {}));
  BEFORE(cuMemUnmap, s.keeper.before_free(p.ptr, p.size, {}));
  BEFORE(cuMemFreeAsync, before_async_free(s, p, CU_STREAM_LEGACY));
  HOOK(before, cuMemFreeAsync_ptsz, cuMemFreeAsync, before_async_free(s, p, CU_STREAM_PER_THREAD));
  BEFORE(cuCtxDestroy_v2, before_context_ends(s, p.ctx));
  BEFORE(cuDevicePrimaryCtxReset_v2, before_context_ends(s, nullptr));
  HOOK(before, cuDevicePrimaryCtxReset, cuDevicePrimaryCtxReset_v2,
       before_context_ends(s, nullptr));
  AFTER(cuDevicePrimaryCtxRetain, ++users_of_primary_context(p.dev));
  BEFORE(cuDevicePrimaryCtxRelease_v2, before_release(s, p.dev));
  HOOK(before, cuDevicePrimaryCtxRelease, cuDevicePrimaryCtxRelease_v2, before_release(s, p.dev));
}

constexpr void add_object_hooks(Hooks& t) {
  AFTER(cuArrayCreate_v2, note_array(s, p));
  AFTER(cuArray3DCreate_v2, note_object(s, What::kArray, bits_of(*p.pHandle), p.pAllocateArray));
  AFTER(cuMipmappedArrayCreate, note_object(s, What::kMipmap, bits_of(*p.pHandle),
                                            p.pMipmappedArrayDesc, &p.numMipmapLevels));
  AFTER(cuMipmappedArrayGetLevel,
        note_object(s, What::kLevel, bits_of(*p.pLevelArray), &p.hMipmappedArray, &p.level));
  AFTER(cuTexObjectCreate,
        note_object(s, What::kTexture, *p.pTexObject, p.pResDesc, p.pTexDesc, p.pResViewDesc));
  AFTER(cuSurfObjectCreate, note_object(s, What::kSurface, *p.pSurfObject, p.pResDesc));
  AFTER(cuArrayDestroy, note_object(s, What::kArray, bits_of(p.hArray)));
  AFTER(cuMipmappedArrayDestroy, note_object(s, What::kMipmap, bits_of(p.hMipmappedArray)));
  AFTER(cuTexObjectDestroy, note_object(s, What::kTexture, p.texObject));
  AFTER(cuSurfObjectDestroy, note_object(s, What::kSurface, p.surfObject));
}

constexpr void add_graph_hooks(Hooks& t) {
  INSTANTIATE(cuGraphInstantiate);
  INSTANTIATE(cuGraphInstantiate_v2);
  INSTANTIATE(cuGraphInstantiateWithFlags);
  INSTANTIATE(cuGraphInstantiateWithParams);
  INSTANTIATE(cuGraphInstantiateWithParams_ptsz);
  AFTER(cuGraphExecUpdate_v2, as_overhead([&] { s.graphs.note_updated(p.hGraphExec, p.hGraph); }));
  AFTER(cuGraphExecDestroy, s.graphs.note_destroyed(p.hGraphExec));
  AFTER(cuGraphNodeSetEnabled, s.graphs.note_enabled(p.hGraphExec, p.hNode, p.isEnabled != 0));
  CHANGE(cuGraphExecNodeSetParams, *p.nodeParams);
  CHANGE(cuGraphExecKernelNodeSetParams_v2, node_of(*p.nodeParams));
  CHANGE(cuGraphExecMemcpyNodeSetParams, node_of(*p.copyParams));
  CHANGE(cuGraphExecMemsetNodeSetParams, node_of(*p.memsetParams));
  CHANGE(cuGraphExecChildGraphNodeSetParams, node_of(p.childGraph));
}

constexpr Hooks make_hooks() {
  Hooks t{};
  add_memory_hooks(t);
  add_object_hooks(t);
  add_graph_hooks(t);
  LOOKUP(cuModuleLoad, module);
  LOOKUP(cuModuleLoadData, module);
  LOOKUP(cuModuleLoadDataEx, module);
  LOOKUP(cuModuleLoadFatBinary, module);
  LOOKUP(cuLibraryGetModule, pMod);
  AFTER(cuModuleGetGlobal_v2, note_variable(s, p));
  AFTER(cuLibraryGetGlobal, note_variable(s, p));
  AFTER(cuLibraryGetManaged, note_variable(s, p));
  AFTER(cuCtxSetLimit, s.writer.append(journal::Limit{p.limit, p.value}));
  AFTER(cuEventCreate, if ((p.Flags & CU_EVENT_DISABLE_TIMING) == 0) s.has_timed_events = true);
  return t;
}

}  // namespace

constinit const Hooks kHooks = make_hooks();

}  // namespace bwprobe::probe
