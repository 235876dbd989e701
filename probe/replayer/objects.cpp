#include "probe/replayer/objects.h"

#include <optional>
#include <utility>

namespace bwprobe::replayer {
namespace {

using What = journal::Object::What;

// The next of a description's structs. Empty after the last.
template <class Part>
std::optional<Part> take_part(std::string_view& rest) {
  if (rest.size() < sizeof(Part)) return std::nullopt;
  Part part;
  std::memcpy(&part, rest.data(), sizeof part);
  rest.remove_prefix(sizeof part);
  return part;
}

}  // namespace

CUDA_RESOURCE_DESC Objects::here(CUDA_RESOURCE_DESC resource) {
  auto& where = resource.res;
  if (resource.resType == CU_RESOURCE_TYPE_ARRAY) {
    where.array.hArray = array(reinterpret_cast<std::uintptr_t>(where.array.hArray));
  } else if (resource.resType == CU_RESOURCE_TYPE_MIPMAPPED_ARRAY) {
    where.mipmap.hMipmappedArray = static_cast<CUmipmappedArray>(
        arrays_[reinterpret_cast<std::uintptr_t>(where.mipmap.hMipmappedArray)]);
  } else {
    // A pitched one has its address in the same place.
    where.linear.devPtr = memory_.here(where.linear.devPtr);
  }
  return resource;
}

void Objects::destroy_all() {
  for (const auto& [what, handle] : std::exchange(made_, {}))
    destroy({.what = what, .handle = handle});
}

void Objects::destroy(const journal::Object& object) {
  made_.erase({object.what, object.handle});
  if (object.what == What::kTexture) cuTexObjectDestroy(object.handle);
  if (object.what == What::kSurface) cuSurfObjectDestroy(object.handle);
  if (object.what == What::kArray)
    cuArrayDestroy(static_cast<CUarray>(std::exchange(arrays_[object.handle], nullptr)));
  if (object.what == What::kMipmap)
    cuMipmappedArrayDestroy(
        static_cast<CUmipmappedArray>(std::exchange(arrays_[object.handle], nullptr)));
}

void Objects::replay(const journal::Object& object) {
  constexpr std::size_t kMostHandlesSkipped = 4096;
  std::string_view rest = object.description;
  if (rest.empty()) return have_their_handles_ ? destroy(object) : void();
  made_.emplace(object.what, object.handle);
  if (object.what == What::kLevel) {
    auto* const mipmap =
        static_cast<CUmipmappedArray>(arrays_[take_part<std::uint64_t>(rest).value()]);
    cuMipmappedArrayGetLevel(reinterpret_cast<CUarray*>(&arrays_[object.handle]), mipmap,
                             take_part<unsigned>(rest).value());
  } else if (object.what == What::kArray || object.what == What::kMipmap) {
    const auto shape = take_part<CUDA_ARRAY3D_DESCRIPTOR>(rest).value();
    void** made = &arrays_[object.handle];
    object.what == What::kArray ? cuArray3DCreate(reinterpret_cast<CUarray*>(made), &shape)
                                : cuMipmappedArrayCreate(reinterpret_cast<CUmipmappedArray*>(made),
                                                         &shape, take_part<unsigned>(rest).value());
  } else {
    const CUDA_RESOURCE_DESC resource = here(take_part<CUDA_RESOURCE_DESC>(rest).value());
    const auto sampling = take_part<CUDA_TEXTURE_DESC>(rest);
    const auto view = take_part<CUDA_RESOURCE_VIEW_DESC>(rest);
    // The driver gives the lowest that is free.
    unsigned long long handle = 0;
    std::vector<unsigned long long> skipped;
    while (skipped.size() < kMostHandlesSkipped && handle < object.handle) {
      if (handle != 0) skipped.push_back(handle);
      if ((sampling ? cuTexObjectCreate(&handle, &resource, &*sampling, view ? &*view : nullptr)
                    : cuSurfObjectCreate(&handle, &resource)) != CUDA_SUCCESS)
        break;
    }
    // The program may be given one of them later.
    for (const unsigned long long one : skipped) destroy({.what = object.what, .handle = one});
    have_their_handles_ = have_their_handles_ && handle == object.handle;
  }
}

}  // namespace bwprobe::replayer
