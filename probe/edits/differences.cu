#include <algorithm>

#include "probe/cuda/device_memory.h"
#include "probe/edits/differences.h"

namespace bwprobe::replay {
namespace {

using Word = unsigned long long;

struct Tally {
  Word count = 0;
  Word stray = 0;
  Word unwritten = 0;
  Word tolerated = 0;
  Word digest = 0;
  Word largest_error = 0;  // A double's bits, which are in the order of its values; as is the next.
  Word largest_tolerated = 0;
  Word first = ~Word{0};
  Word worst = ~Word{0};
  Mismatch first_found;
  Mismatch worst_found;
};

// Each needs the result of the one before.
enum class Pass { kCount, kFindWorst, kQuote };

__device__ Word word_at(std::uint64_t copy, std::int64_t offset) {
  return copy == 0 ? kFiller * 0x0101010101010101ULL
                   : *reinterpret_cast<const Word*>(copy + offset);
}

__device__ void add(Tally& all, const Tally& own) {
  atomicAdd(&all.count, own.count);
  atomicAdd(&all.stray, own.stray);
  atomicAdd(&all.unwritten, own.unwritten);
  atomicAdd(&all.tolerated, own.tolerated);
  atomicAdd(&all.digest, own.digest);
  atomicMax(&all.largest_error, own.largest_error);
  atomicMax(&all.largest_tolerated, own.largest_tolerated);
  atomicMin(&all.first, own.first);
}

__global__ void tally_differences(Stretch stretch, Tolerance tolerance, Pass pass, Tally* all) {
  const auto size = static_cast<std::int64_t>(stretch.size);
  const unsigned width = bytes_of(tolerance.type);
  const Word value_mask = ~Word{0} >> (64 - 8 * width);
  Tally own;
  for (std::int64_t at = 8 * (std::int64_t{blockIdx.x} * blockDim.x + threadIdx.x) -
                         static_cast<std::int64_t>(stretch.address % 8);
       at < size; at += std::int64_t{8} * gridDim.x * blockDim.x) {
    Word inside = ~Word{0};
    if (at < 0) inside <<= -8 * at;
    if (at + 8 > size) inside &= ~Word{0} >> 8 * (at + 8 - size);
    const Word live = word_at(stretch.live, at) & inside;
    const Word wanted = word_at(stretch.after != 0 ? stretch.after : stretch.before, at) & inside;
    if (live == wanted) continue;
    const Word before = word_at(stretch.before, at) & inside;
    for (unsigned byte = 0; byte < 8; byte += width) {
      const Mismatch value{stretch.address + at + byte, live >> 8 * byte & value_mask,
                           wanted >> 8 * byte & value_mask};
      if (value.found == value.expected) continue;
      const double found = value_of(tolerance.type, value.found);
      const double expected = value_of(tolerance.type, value.expected);
      const auto error = static_cast<Word>(__double_as_longlong(relative_error(found, expected)));
      own.digest += (value.address * 0x9e3779b97f4a7c15 ^ value.found) * 0xbf58476d1ce4e5b9;
      if (tolerance.is_given && stretch.after != 0 &&
          is_within(tolerance.type, tolerance.relative, tolerance.absolute, found, expected)) {
        ++own.tolerated;
        own.largest_tolerated = max(own.largest_tolerated, error);
      } else if (pass == Pass::kCount) {
        ++own.count;
        own.stray += stretch.after == 0;
        own.unwritten += value.found == (before >> 8 * byte & value_mask);
        own.largest_error = max(own.largest_error, error);
        own.first = min(own.first, Word{value.address});
      } else if (pass == Pass::kFindWorst) {
        if (error == all->largest_error && value.address < all->worst)
          atomicMin(&all->worst, value.address);
      } else {
        if (value.address == all->first) all->first_found = value;
        if (value.address == all->worst) all->worst_found = value;
      }
    }
  }
  if (pass == Pass::kCount && own.count + own.tolerated > 0) add(*all, own);
}

}  // namespace

Compared compare(std::span<const Stretch> stretches, const Tolerance& tolerance) {
  constexpr unsigned kThreads = 256;
  constexpr std::uint64_t kMostBlocks = 2048;
  const probe::DeviceMemory on_gpu(sizeof(Tally));
  Tally tally;
  BWPROBE_DRIVER(cuMemcpyHtoD, on_gpu.at(), &tally, sizeof tally);
  for (const Pass pass : {Pass::kCount, Pass::kFindWorst, Pass::kQuote}) {
    for (const Stretch& stretch : stretches) {
      const auto blocks = std::min(stretch.size / 8 / kThreads + 1, kMostBlocks);
      tally_differences<<<blocks, kThreads>>>(stretch, tolerance, pass, on_gpu.as<Tally>());
    }
    // Or a comparison that never ran would find no difference.
    if (const cudaError_t error = cudaGetLastError(); error != cudaSuccess)
      throw std::runtime_error(std::string("comparing gave ") + cudaGetErrorName(error));
    BWPROBE_DRIVER(cuMemcpyDtoH, &tally, on_gpu.at(), sizeof tally);
    if (tally.count == 0) break;
  }
  const Word error = tally.count > 0 ? tally.largest_error : tally.largest_tolerated;
  return {{tally.count, tally.stray, tally.unwritten, tally.tolerated, tally.first_found,
           tally.worst_found, value_of(NumberType::kF64, error)},
          tally.digest};
}

}  // namespace bwprobe::replay
