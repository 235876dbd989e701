#include "probe/replayer/transfers.h"

namespace bwprobe::replayer {

bool Transfers::is_here(const journal::Place& place) {
  return place.array != 0 ? objects_.array(place.array) != nullptr
                          : memory_.find(place.address) != nullptr;
}

void Transfers::make(const journal::Copy& copy, const journal::Place& from, const char* bytes) {
  const CUdeviceptr source =
      bytes != nullptr ? reinterpret_cast<CUdeviceptr>(bytes) : memory_.here(from.address);
  const journal::Place& to = copy.to;
  if (copy.height * copy.depth == 1 && to.array == 0 && from.array == 0) {
    BWPROBE_DRIVER(cuMemcpy, memory_.here(to.address), source, copy.width);
    return;
  }
  const auto type = [](const journal::Place& place) {
    return place.array != 0 ? CU_MEMORYTYPE_ARRAY : CU_MEMORYTYPE_DEVICE;
  };
  const CUDA_MEMCPY3D description{
      .srcXInBytes = from.corner.x,
      .srcY = from.corner.y,
      .srcZ = from.corner.z,
      .srcMemoryType = bytes != nullptr ? CU_MEMORYTYPE_HOST : type(from),
      .srcHost = bytes,
      .srcDevice = source,
      .srcArray = objects_.array(from.array),
      .srcPitch = std::max(from.pitch, copy.width),
      .srcHeight = std::max(from.rows, copy.height),
      .dstXInBytes = to.corner.x,
      .dstY = to.corner.y,
      .dstZ = to.corner.z,
      .dstMemoryType = type(to),
      .dstDevice = memory_.here(to.address),
      .dstArray = objects_.array(to.array),
      .dstPitch = std::max(to.pitch, copy.width),
      .dstHeight = std::max(to.rows, copy.height),
      .WidthInBytes = copy.width,
      .Height = copy.height,
      .Depth = copy.depth};
  // The driver takes some copies only in the form that the program gave them.
  if (cuMemcpy3D(&description) != CUDA_SUCCESS) lack_data_ = true;
}

// A function's address is found by reading a variable that holds it.
void Transfers::learn_moved_words(const journal::Copy& download) {
  std::string now(download.bytes.size(), 0);
  BWPROBE_DRIVER(cuMemcpyDtoH, now.data(), memory_.here(download.from.address), now.size());
  journal::for_each_word(now, [&](std::uint64_t here, std::size_t at) {
    std::uint64_t in_program = 0;
    std::memcpy(&in_program, &download.bytes[at], sizeof in_program);
    if (here != in_program && in_program >> 32 != 0 && here >> 32 != 0)
      memory_.add_moved_word(in_program, here);
  });
}

FollowedWork Transfers::replay(const journal::Copy& copy) {
  if (copy.kind == 0 && is_here(copy.from)) {
    if (!copy.bytes.empty() && copy.bytes.size() == copy.width) learn_moved_words(copy);
    if (is_here(copy.to)) make(copy, copy.from, nullptr);
  } else if (copy.kind != 0 && is_here(copy.to)) {
    const journal::Copy* source = journal_.source_of(copy);
    lack_data_ = lack_data_ || source == nullptr;
    if (source != nullptr) {
      std::string small = source->bytes;
      memory_.relocate(small);
      make(copy, source->from,
           small.empty() ? journal_.data(source->data).data() + source->offset : small.data());
    }
  }
  const std::uint64_t bytes = copy.width * copy.height * copy.depth;
  const auto extent_at = [&](const journal::Place& place) {
    return Extent{place.array != 0 ? place.array : memory_.here(place.address),
                  std::max(copy.span_at(place), bytes), bytes};
  };
  return {.read = {extent_at(copy.from)}, .written = {extent_at(copy.to)}};
}

FollowedWork Transfers::replay(const journal::Memset& memset) {
  const CUdeviceptr to = memory_.here(memset.address);
  const std::uint64_t row = memset.width * memset.value_bytes;
  const std::uint64_t height = std::max<std::uint64_t>(memset.height, 1);
  const auto set = [&]<class Value>(CUresult (*set_row)(CUdeviceptr, Value, std::size_t),
                                    CUresult (*set_rows)(CUdeviceptr, std::size_t, Value,
                                                         std::size_t, std::size_t)) {
    const auto value = static_cast<Value>(memset.value);
    if (memset.value_bytes == sizeof value && memory_.find(memset.address) != nullptr)
      probe::check_driver(height == 1 ? set_row(to, value, memset.width)
                                      : set_rows(to, memset.pitch, value, memset.width, height),
                          "cuMemset");
  };
  set(cuMemsetD8, cuMemsetD2D8);
  set(cuMemsetD16, cuMemsetD2D16);
  set(cuMemsetD32, cuMemsetD2D32);
  return {.written = {{to, row + (height - 1) * std::max(memset.pitch, row), row * height}}};
}

}  // namespace bwprobe::replayer
