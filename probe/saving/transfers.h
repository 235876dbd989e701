#pragma once

#include <cupti.h>

#include <vector>

#include "probe/journal/records.h"

// The driver's copies and memsets, as the journal has them.

namespace bwprobe::probe {

struct Transfers {
  std::vector<journal::Copy> copies;  // A batch has several.
  std::vector<journal::Memset> memsets;
};

template <class T>
std::uint64_t bits_of(T value) {
  if constexpr (std::is_pointer_v<T>) {
    return reinterpret_cast<std::uintptr_t>(value);
  } else {
    return value;
  }
}

// From a CUDA_MEMCPY2D, a CUDA_MEMCPY3D or a CUDA_MEMCPY3D_PEER.
template <class Description>
journal::Copy copy_from(const Description& d) {
  journal::Copy copy{.width = d.WidthInBytes, .height = d.Height};
  std::uint64_t from_z = 0;
  std::uint64_t to_z = 0;
  if constexpr (requires { d.Depth; })
    std::tie(copy.depth, from_z, to_z, copy.from.rows, copy.to.rows) =
        std::tie(d.Depth, d.srcZ, d.dstZ, d.srcHeight, d.dstHeight);
  const auto fill = [](journal::Place& place, CUmemorytype type, std::uint64_t address,
                       CUarray array, std::uint64_t pitch, std::uint64_t x, std::uint64_t y,
                       std::uint64_t z) {
    using Size = std::uint32_t;
    place = type == CU_MEMORYTYPE_ARRAY
                ? journal::Place{.array = bits_of(array),
                                 .corner = {static_cast<Size>(x), static_cast<Size>(y),
                                            static_cast<Size>(z)}}
                : journal::Place{address + x + pitch * (y + place.rows * z), pitch, place.rows};
  };
  fill(copy.from, d.srcMemoryType,
       d.srcMemoryType == CU_MEMORYTYPE_HOST ? bits_of(d.srcHost) : d.srcDevice, d.srcArray,
       d.srcPitch, d.srcXInBytes, d.srcY, from_z);
  fill(copy.to, d.dstMemoryType,
       d.dstMemoryType == CU_MEMORYTYPE_HOST ? bits_of(d.dstHost) : d.dstDevice, d.dstArray,
       d.dstPitch, d.dstXInBytes, d.dstY, to_z);
  return copy;
}

// From a graph's node.
template <class Node>
journal::Memset memset_from(const Node& node) {
  return {{}, node.dst, node.value, node.elementSize, node.width, node.height, node.pitch};
}

// The driver names like parameters alike in all its calls, so one decoder serves them all.
template <class Parameters>
Transfers decode_transfers(const void* parameters) {
  [[maybe_unused]] const auto* p = static_cast<const Parameters*>(parameters);
  Transfers all;
  // clang-format off
  if constexpr (requires { p->pCopy; }) all.copies = {copy_from(*p->pCopy)};
  if constexpr (requires { p->dsts; p->srcs; }) {
    for (std::size_t i = 0; i < p->count; ++i)
      all.copies.push_back({.to = {p->dsts[i]}, .from = {p->srcs[i]}, .width = p->sizes[i]});
  }
  if constexpr (requires { p->ByteCount; }) {
    journal::Copy& c = all.copies.emplace_back(journal::Copy{.width = p->ByteCount});
    if constexpr (requires { p->dst; }) c.to.address = p->dst;
    if constexpr (requires { p->dstHost; }) c.to.address = bits_of(p->dstHost);
    if constexpr (requires { p->dstDevice; }) c.to.address = p->dstDevice;
    if constexpr (requires { p->dstArray; }) c.to = {.array = bits_of(p->dstArray), .corner = {static_cast<std::uint32_t>(p->dstOffset), 0, 0}};
    if constexpr (requires { p->src; }) c.from.address = p->src;
    if constexpr (requires { p->srcHost; }) c.from.address = bits_of(p->srcHost);
    if constexpr (requires { p->srcDevice; }) c.from.address = p->srcDevice;
    if constexpr (requires { p->srcArray; }) c.from = {.array = bits_of(p->srcArray), .corner = {static_cast<std::uint32_t>(p->srcOffset), 0, 0}};
  } else if constexpr (requires { p->dstDevice; }) {
    journal::Memset& m = all.memsets.emplace_back(journal::Memset{.address = p->dstDevice});
    if constexpr (requires { p->uc; }) m.value = p->uc;
    if constexpr (requires { p->us; }) std::tie(m.value, m.value_bytes) = std::pair(p->us, 2U);
    if constexpr (requires { p->ui; }) std::tie(m.value, m.value_bytes) = std::pair(p->ui, 4U);
    if constexpr (requires { p->N; }) m.width = p->N;
    if constexpr (requires { p->Width; }) std::tie(m.width, m.height, m.pitch) = std::tie(p->Width, p->Height, p->dstPitch);
  }
  // clang-format on
  std::erase_if(all.copies,
                [](const journal::Copy& c) { return c.width * c.height * c.depth == 0; });
  return all;
}

}  // namespace bwprobe::probe
