#include <numeric>

#include "probe/checks/values.h"

namespace bwprobe::replay {
namespace {

using Word = unsigned long long;

constexpr unsigned kThreads = 256;
constexpr unsigned kMostBlocks = 1024;
// A NaN of any width, and not the one that arithmetic gives.
constexpr Word kSpoilt = ~Word{0};

// One value, or the part of it that is in a chunk.
struct Element {
  std::uint64_t address;
  std::uint64_t offset;
  unsigned size;
  char* live;

  // Those of a bitmap that are its own.
  __device__ unsigned bits(const std::uint8_t* bitmap) const {
    return bitmap[offset / 8] >> offset % 8 & ((1U << size) - 1);
  }
};

__device__ Word load(const char* from, unsigned size) {
  if (reinterpret_cast<std::uint64_t>(from) % 8 == 0 && size == 8)
    return *reinterpret_cast<const Word*>(from);
  if (reinterpret_cast<std::uint64_t>(from) % 4 == 0 && size == 4)
    return *reinterpret_cast<const unsigned*>(from);
  Word bits = 0;
  for (unsigned i = 0; i < size; ++i) bits |= Word{static_cast<std::uint8_t>(from[i])} << 8 * i;
  return bits;
}

__device__ void store(char* to, unsigned size, Word bits) {
  if (reinterpret_cast<std::uint64_t>(to) % 4 == 0 && size == 4) {
    *reinterpret_cast<unsigned*>(to) = bits;
    return;
  }
  for (unsigned i = 0; i < size; ++i) to[i] = static_cast<char>(bits >> 8 * i);
}

// Every byte is in one value of one type, so a value of eight bytes needs both its halves.
__device__ NumberType type_at(const Values& values, std::uint64_t offset) {
  const NumberType own = type_of(values.marks.traits[offset / 4], values.declared, values.typed_by);
  return bytes_of(own) < 8 || own == type_of(values.marks.traits[offset / 4 ^ 1], values.declared,
                                             values.typed_by)
             ? own
             : NumberType::kBits;
}

// A pass has a `Tally`, which each thread fills by `visit` and adds to that of all by `merge`. With
// `kWidth`, it gets all bytes in elements of that size.
template <class Pass>
__global__ void run_pass(Values values, Pass pass, typename Pass::Tally* all) {
  const unsigned width = Pass::kWidth != 0 ? Pass::kWidth : bytes_of(values.type);
  typename Pass::Tally own;
  for (unsigned i = blockIdx.x; i < values.count; i += gridDim.x) {
    const Chunk chunk = values.chunks[i];
    const std::uint64_t end = chunk.address + chunk.size;
    for (std::uint64_t at = (chunk.address & -std::uint64_t{width}) + threadIdx.x * width; at < end;
         at += kThreads * width) {
      const std::uint64_t from = max(at, chunk.address);
      const Element element{from, chunk.offset + (from - chunk.address),
                            static_cast<unsigned>(min(at + width, end) - from),
                            reinterpret_cast<char*>(from + values.shift)};
      if (pass.wants(values, element) &&
          (Pass::kWidth != 0 || type_at(values, element.offset) == values.type))
        pass.visit(values, element, own);
    }
  }
  pass.merge(own, *all);
}

template <class Pass>
typename Pass::Tally run(const Values& values, const Pass& pass) {
  using Tally = typename Pass::Tally;
  static const auto* const on_gpu = new probe::DeviceMemory(sizeof(Tally));
  Tally tally;
  if (values.count == 0) return tally;
  BWPROBE_DRIVER(cuMemcpyHtoD, on_gpu->at(), &tally, sizeof tally);
  run_pass<<<std::min(values.count, kMostBlocks), kThreads>>>(values, pass,
                                                              on_gpu->template as<Tally>());
  // Or a comparison that never ran would find no difference.
  if (const cudaError_t error = cudaGetLastError(); error != cudaSuccess)
    throw std::runtime_error(std::string("comparing gave ") + cudaGetErrorName(error));
  BWPROBE_DRIVER(cuMemcpyDtoH, &tally, on_gpu->at(), sizeof tally);
  return tally;
}

template <unsigned kElementWidth>
struct OfEvery {
  static constexpr unsigned kWidth = kElementWidth;
  __device__ static bool wants(const Values&, const Element&) { return true; }
};

struct OfWhatIsRead {
  static constexpr unsigned kWidth = 0;
  __device__ static bool wants(const Values& values, const Element& element) {
    return element.size == bytes_of(values.type) &&
           (values.is_unseen || element.bits(values.marks.read) != 0);
  }
};

// Doubles as integers that are in the same order, for the atomics.
__host__ __device__ Word ordered(double value) {
  const Word bits = bits_of(NumberType::kF64, value);
  return bits >> 63 != 0 ? ~bits : bits | Word{1} << 63;
}
double unordered(Word word) {
  return value_of(NumberType::kF64, word >> 63 != 0 ? word << 1 >> 1 : ~word);
}

// These leave alone what they would not change, since all threads end at once.
template <class T>
__device__ void add_to(T& all, T own) {
  if (own != 0) atomicAdd(&all, own);
}
__device__ void raise_to(Word& all, Word own) {
  if (own > all) atomicMax(&all, own);
}
__device__ void lower_to(Word& all, Word own) {
  if (own < all) atomicMin(&all, own);
}
__device__ void join(unsigned& all, unsigned own) {
  if ((own & ~all) != 0) atomicOr(&all, own);
}

struct Bytes {
  Word count = 0;
  Word first = ~Word{0};

  __device__ void note(const Element& element, unsigned mask) {
    if (mask == 0) return;
    count += __popc(mask);
    first = min(first, Word{element.address} + __ffs(mask) - 1);
  }
  __device__ void merge_into(Bytes& all) const {
    add_to(all.count, count);
    lower_to(all.first, first);
  }
  [[nodiscard]] Missteps missteps() const {
    return count == 0 ? Missteps{} : Missteps{count, first};
  }
};

struct FindTypes : OfEvery<4> {
  struct Tally {
    unsigned types = 0;
  };
  __device__ static void visit(const Values& values, const Element& element, Tally& own) {
    own.types |= 1U << static_cast<unsigned>(type_at(values, element.offset));
  }
  __device__ static void merge(const Tally& own, Tally& all) { join(all.types, own.types); }
};

struct TakeSurvey : OfWhatIsRead {
  struct Tally {
    Word read = 0;
    Word least_bits = ~Word{0};
    Word most_bits = 0;
    Word lowest = ~Word{0};
    Word highest = 0;
    Word sized = 0;
    double exponents = 0;
    unsigned traits = 0;
  };
  __device__ static void visit(const Values& values, const Element& element, Tally& own) {
    const Word bits = load(element.live, element.size);
    const double value = value_of(values.type, bits);
    ++own.read;
    own.traits |= values.marks.traits[element.offset / 4];
    own.least_bits = min(own.least_bits, bits);
    own.most_bits = max(own.most_bits, bits);
    if (!isfinite(value)) return;
    own.lowest = min(own.lowest, ordered(value));
    own.highest = max(own.highest, ordered(value));
    if (value == 0) return;
    ++own.sized;
    own.exponents += ilogb(value);
  }
  __device__ static void merge(const Tally& own, Tally& all) {
    add_to(all.read, own.read);
    lower_to(all.least_bits, own.least_bits);
    raise_to(all.most_bits, own.most_bits);
    lower_to(all.lowest, own.lowest);
    raise_to(all.highest, own.highest);
    add_to(all.sized, own.sized);
    add_to(all.exponents, own.exponents);
    join(all.traits, own.traits);
  }
};

struct Vary : OfWhatIsRead {
  struct Tally {};
  __device__ void visit(const Values& values, const Element& element, Tally&) const {
    store(element.live, element.size,
          varied(variation, values.type, load(element.live, element.size),
                 element.address - values.start, seed));
  }
  __device__ static void merge(const Tally&, Tally&) {}

  Variation variation;
  std::uint64_t seed;
};

struct Spoil {
  static constexpr unsigned kWidth = 0;
  struct Tally {};
  __device__ static bool wants(const Values& values, const Element& element) {
    return element.bits(values.marks.read) == 0 && element.bits(values.marks.written) == 0;
  }
  __device__ static void visit(const Values&, const Element& element, Tally&) {
    store(element.live, element.size, kSpoilt);
  }
  __device__ static void merge(const Tally&, Tally&) {}
};

struct AddUp : OfEvery<0> {
  struct Tally {
    Word count = 0;
    Word not_finite = 0;
    Word changed = 0;
    Word whole_sum = 0;
    double sum = 0;
    double squares = 0;
    // Each thread picks one value at random, and counts it by its exponent.
    Word pick = ~Word{0};
    unsigned exponents[256] = {};
  };
  __device__ void visit(const Values& values, const Element& element, Tally& own) const {
    const Word bits = load(element.live, element.size);
    const double value = value_of(values.type, bits);
    own.changed += isfinite(value) && bits != load(values.after + element.offset, element.size);
    if (!values.is_unseen && element.bits(written) == 0) return;
    own.not_finite += !isfinite(value);
    if (!isfinite(value)) return;
    ++own.count;
    own.whole_sum += bits;
    own.sum += value;
    own.squares += value * value;
    if (value != 0)
      own.pick = min(own.pick,
                     Word{scrambled(element.address)} << 8 | min(max(ilogb(value) + 128, 0), 255));
  }
  __device__ static void merge(const Tally& own, Tally& all) {
    add_to(all.count, own.count);
    add_to(all.not_finite, own.not_finite);
    add_to(all.changed, own.changed);
    add_to(all.whole_sum, own.whole_sum);
    add_to(all.sum, own.sum);
    add_to(all.squares, own.squares);
    if (own.pick != ~Word{0}) atomicAdd(&all.exponents[own.pick & 0xff], 1);
  }

  const std::uint8_t* written;
};

struct Compare {
  static constexpr unsigned kWidth = 0;
  struct Tally {
    Word count = 0;
    Word tolerated = 0;
    Word digest = 0;
    Word absolute = 0;  // The three largest errors, ordered.
    Word relative = 0;
    Word against_size = 0;
    double squares = 0;
    Word first = ~Word{0};
    Word worst = ~Word{0};
    Mismatch first_found;
    Mismatch worst_found;
  };
  __device__ static bool wants(const Values& values, const Element& element) {
    return load(element.live, element.size) != load(values.after + element.offset, element.size);
  }
  __device__ void visit(const Values& values, const Element& element, Tally& own) const {
    const Mismatch value{element.address, load(element.live, element.size),
                         load(values.after + element.offset, element.size)};
    const double found = value_of(values.type, value.found);
    const double expected = value_of(values.type, value.expected);
    const bool is_undefined =
        !isfinite(expected) && value.expected != kSpoilt >> (64 - 8 * element.size);
    if (allowance.is_for_other_data && is_float(values.type) &&
        (found == expected || is_undefined || (isnan(found) && isnan(expected))))
      return;
    if (allowance.takes_any_number && (!is_float(values.type) || isfinite(found))) return;
    own.digest += scrambled(scrambled(value.address) + value.found);
    if (value.address == known.first) own.first_found = value;
    if (value.address == known.worst) own.worst_found = value;
    if (allowance.covers(found, expected)) {
      ++own.tolerated;
    } else {
      ++own.count;
      own.first = min(own.first, Word{value.address});
    }
    const bool are_nans = isnan(found) && isnan(expected);
    const double error = are_nans                     ? 0
                         : isfinite(found - expected) ? fabs(found - expected)
                                                      : INFINITY;
    const Word against_size =
        ordered(are_nans ? 0 : relative_error(found, expected, allowance.size));
    own.absolute = max(own.absolute, ordered(error));
    own.relative = max(own.relative, ordered(are_nans ? 0 : relative_error(found, expected)));
    own.against_size = max(own.against_size, against_size);
    own.squares += error * error;
    if (against_size == known.against_size) own.worst = min(own.worst, Word{value.address});
  }
  __device__ static void merge(const Tally& own, Tally& all) {
    add_to(all.count, own.count);
    add_to(all.tolerated, own.tolerated);
    add_to(all.digest, own.digest);
    add_to(all.squares, own.squares);
    raise_to(all.absolute, own.absolute);
    raise_to(all.relative, own.relative);
    raise_to(all.against_size, own.against_size);
    lower_to(all.first, own.first);
    lower_to(all.worst, own.worst);
    if (own.first_found.address != 0) all.first_found = own.first_found;
    if (own.worst_found.address != 0) all.worst_found = own.worst_found;
  }

  Allowance allowance;
  Tally known;  // From the pass before: the second finds the worst, and the third quotes it.
};

struct CompareAccesses : OfEvery<8> {
  struct Tally {
    Bytes stray;
    Bytes unwritten;
    Bytes unread;
    Bytes overread;
  };
  __device__ void visit(const Values& values, const Element& element, Tally& own) const {
    const Marks& marks = values.marks;
    const unsigned read = element.bits(marks.read);
    const unsigned written = element.bits(marks.written);
    const unsigned read_by_edit = element.bits(marks.read_by_edit);
    const unsigned written_by_edit = element.bits(marks.written_by_edit);
    own.stray.note(element, written_by_edit & ~written & ~(is_updated_in_place ? read : 0));
    own.unwritten.note(element, written & ~written_by_edit & ~(read & read_by_edit));
    own.unread.note(element, read & ~written & ~read_by_edit);
    own.overread.note(element, read_by_edit & ~read & ~written);
  }
  __device__ static void merge(const Tally& own, Tally& all) {
    own.stray.merge_into(all.stray);
    own.unwritten.merge_into(all.unwritten);
    own.unread.merge_into(all.unread);
    own.overread.merge_into(all.overread);
  }

  bool is_updated_in_place;
};

struct FindChangesInGaps : OfEvery<8> {
  using Tally = Bytes;
  __device__ static void visit(const Values&, const Element& element, Tally& own) {
    const Word bits = load(element.live, element.size);
    unsigned changed = 0;
    for (unsigned i = 0; i < element.size; ++i) changed |= ((bits >> 8 * i & 0xff) != kFiller) << i;
    own.note(element, changed);
  }
  __device__ static void merge(const Tally& own, Tally& all) { own.merge_into(all); }
};

__global__ void fill_shared_memory(unsigned bytes) {
  extern __shared__ unsigned words[];
  for (unsigned i = threadIdx.x; i < bytes / 4; i += blockDim.x)
    static_cast<volatile unsigned*>(words)[i] = kFiller * 0x01010101U;
}

}  // namespace

unsigned types_in(const Values& values) { return run(values, FindTypes{}).types; }

Survey survey_of(const Values& values) {
  const auto found = run(values, TakeSurvey{});
  Survey survey{.read = found.read,
                .traits = static_cast<Traits>(found.traits),
                .is_uniform = found.least_bits >= found.most_bits};
  if (found.lowest <= found.highest) {
    survey.lowest = unordered(found.lowest);
    survey.highest = unordered(found.highest);
  }
  if (found.sized > 0)
    survey.magnitude = std::exp2(std::ceil(found.exponents / static_cast<double>(found.sized)));
  return survey;
}

void vary(const Values& values, const Variation& variation, std::uint64_t seed) {
  if (variation.way != Variation::Way::kKeep) run(values, Vary{{}, variation, seed});
}

void spoil_untouched(const Values& values) { run(values, Spoil{}); }

Totals totals_of(const Values& values, Writer writer) {
  const auto found = run(
      values,
      AddUp{{}, writer == Writer::kOriginal ? values.marks.written : values.marks.written_by_edit});
  // A mask or a sentinel must not make the errors of the other values look small.
  constexpr int kAboveSmallValues = 5;  // As a power of two.
  const unsigned picks =
      std::accumulate(std::begin(found.exponents), std::end(found.exponents), 0U);
  int exponent = 0;
  for (unsigned below = 0; (below += found.exponents[exponent]) * 10 < picks;) ++exponent;
  const double size = std::fmin(std::sqrt(found.squares / static_cast<double>(found.count)),
                                std::ldexp(1, exponent - 128 + kAboveSmallValues));
  return {found.count,   found.not_finite,      found.whole_sum, found.sum,
          found.squares, picks == 0 ? 0 : size, found.changed};
}

void compare(const Values& values, const Allowance& allowance, Difference& difference,
             std::uint64_t& digest) {
  Compare::Tally found = run(values, Compare{allowance});
  if (found.count + found.tolerated == 0) return;
  for (int pass = 0; pass < 2; ++pass) found = run(values, Compare{allowance, found});
  digest += found.digest;
  difference.count = found.count;
  difference.tolerated = found.tolerated;
  difference.largest_absolute = unordered(found.absolute);
  difference.largest_relative = unordered(found.relative);
  difference.largest_against_size = unordered(found.against_size);
  difference.rms_error =
      std::sqrt(found.squares / static_cast<double>(std::max<std::uint64_t>(
                                    difference.values, found.count + found.tolerated)));
  difference.first = found.first_found;
  difference.worst = found.worst_found;
}

AccessChanges compare_accesses(const Values& values, bool is_updated_in_place) {
  const auto found = run(values, CompareAccesses{{}, is_updated_in_place});
  return {found.stray.missteps(), found.unwritten.missteps(), found.unread.missteps(),
          found.overread.missteps()};
}

Missteps changes_in_gaps(const Chunk* chunks, std::uint32_t count) {
  return run({.chunks = chunks, .count = count}, FindChangesInGaps{}).missteps();
}

void spoil_shared_memory(std::uint32_t sm_count) {
  int device = 0;
  int bytes = 0;
  cudaGetDevice(&device);
  cudaDeviceGetAttribute(&bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device);
  cudaFuncSetAttribute(fill_shared_memory, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes);
  fill_shared_memory<<<2 * sm_count, kThreads, bytes>>>(bytes);
}

}  // namespace bwprobe::replay
