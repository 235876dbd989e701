// "The GPU is no faster than my CPU."

#include <cstdint>

#include "kernels/gallery/families.h"
#include "kernels/gallery/harness/data.cuh"
#include "kernels/gallery/harness/timing.h"

namespace bwprobe::gallery {
namespace {

using Word = std::uint32_t;

constexpr unsigned kRaggedBlockThreads = 500;
constexpr unsigned kChunkWords = 20;
constexpr std::uint32_t kLeftSeed = 1;
constexpr std::uint32_t kRightSeed = 2;

struct BitVectors {
  explicit BitVectors(const Run& run)
      : words(run.by_size(1'000'000, 130'000'000)),
        left(random_words(words, kLeftSeed)),
        right(random_words(words, kRightSeed)),
        out(poisoned<Word>(words)) {}

  void check_and_report(const Run& run, double ms) const {
    expect_each(out, [] __device__(std::size_t i) {
      return random_word(i, kLeftSeed) & random_word(i, kRightSeed);
    });
    run.report(ms, left.bytes() + right.bytes() + out.bytes());
  }

  std::size_t words;
  Buffer<Word> left;
  Buffer<Word> right;
  Buffer<Word> out;
};

// The way to split work between CPU threads. Here it puts neighbouring threads 80 bytes apart.
__global__ void and_chunk_per_thread(const Word* left, const Word* right, Word* out,
                                     std::size_t count) {
  const std::size_t first = thread_in_grid() * kChunkWords;
  for (std::size_t i = first; i < first + kChunkWords && i < count; ++i) {
    out[i] = left[i] & right[i];
  }
}

void chunk_per_thread(const Run& run) {
  const BitVectors bits(run);
  const unsigned blocks = blocks_for(bits.words, kRaggedBlockThreads * kChunkWords);
  const auto launch = [&] {
    and_chunk_per_thread<<<blocks, kRaggedBlockThreads>>>(bits.left.data(), bits.right.data(),
                                                          bits.out.data(), bits.words);
  };
  bits.check_and_report(run, time_on_gpu(launch, kFewRepeats));
}

// Coalesced. A block of 500 threads still leaves 12 lanes of its last warp idle; 256 leaves none.
template <unsigned kThreads>
__global__ void and_word_per_thread(const Word* left, const Word* right, Word* out,
                                    std::size_t count) {
  const std::size_t i = thread_in_grid();
  if (i < count) out[i] = left[i] & right[i];
}

template <unsigned kThreads>
void word_per_thread(const Run& run) {
  const BitVectors bits(run);
  const double ms = time_on_gpu([&] {
    and_word_per_thread<kThreads><<<blocks_for(bits.words, kThreads), kThreads>>>(
        bits.left.data(), bits.right.data(), bits.out.data(), bits.words);
  });
  bits.check_and_report(run, ms);
}

// Four words at once put four times the bytes in flight.
__global__ void and_vectors(const uint4* left, const uint4* right, uint4* out, std::size_t count) {
  const std::size_t i = thread_in_grid();
  if (i >= count) return;
  const uint4 a = left[i];
  const uint4 b = right[i];
  out[i] = {a.x & b.x, a.y & b.y, a.z & b.z, a.w & b.w};
}

void vectorized(const Run& run) {
  const BitVectors bits(run);
  const std::size_t vectors = bits.out.count_as<uint4>();
  const double ms = time_on_gpu([&] {
    and_vectors<<<blocks_for(vectors), kBlockThreads>>>(
        bits.left.as<uint4>(), bits.right.as<uint4>(), bits.out.as<uint4>(), vectors);
  });
  bits.check_and_report(run, ms);
}

}  // namespace

Family bitwise_and_family() {
  return {"bitwise-and",
          {Size::kOriginal, Size::kLarge},
          {
              {"chunk-per-thread", chunk_per_thread, finding("uncoalesced-row-per-thread"),
               "Each thread walks its own run of 20 words, in blocks of 500"},
              {"partial-warps", word_per_thread<kRaggedBlockThreads>, finding("partial-warp-block"),
               "One word per thread, still in blocks of 500"},
              {"word-per-thread", word_per_thread<kBlockThreads>, kCorrect,
               "One word per thread, in blocks of whole warps"},
              {"vectorized", vectorized, kFinalFix, "Four words per thread, as one 16-byte access"},
          }};
}

}  // namespace bwprobe::gallery
