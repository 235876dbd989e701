#pragma once

#include <deque>
#include <optional>

#include "analyzers/step/following.h"

// Which work wrote what each piece of work read. Work is named by its place among the seen work.

namespace bwprobe {

struct Slice {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  double density = 1;  // The share of its bytes that were touched.

  [[nodiscard]] double bytes() const { return static_cast<double>(end - start) * density; }
};

// Counts what several of them cover once.
double distinct_bytes(std::vector<Slice> slices);

struct Read;

// What one piece of work left in one stretch of memory, until others overwrote it.
struct Value {
  struct Overwrite {
    std::size_t by;
    double bytes;
  };

  Slice slice;
  std::optional<std::size_t> writer;  // Empty if it was there before.
  const Extent* extent = nullptr;     // Null unless the write was seen.
  std::vector<const Read*> reads;
  std::vector<Overwrite> overwrites;

  // These leave out the slivers that the uncertain ends of extents make.
  [[nodiscard]] std::vector<std::size_t> readers() const;
  [[nodiscard]] std::vector<std::size_t> overwriters() const;
  [[nodiscard]] double overwritten_share() const;
};

struct Read {
  Slice slice;
  std::size_t reader;
  const Value* value;
  const Extent* extent;  // Null if it is only assumed.

  [[nodiscard]] bool is_sliver() const;
};

struct Flow {
  struct Node {
    const FollowedWork* seen;
    std::vector<const Read*> reads;
    std::vector<const Value*> values;
    double read = 0;  // Distinct bytes that were seen, as are the next.
    double written = 0;

    [[nodiscard]] double moved() const { return read + written; }
    [[nodiscard]] bool is_seen() const { return !seen->has_unseen_accesses; }
  };

  std::vector<Node> nodes;
  std::deque<Value> values;
  std::deque<Read> reads;
};

// Null if memory is used in too many pieces to follow in linear time.
std::unique_ptr<Flow> follow_bytes(const std::vector<const FollowedWork*>& work);

}  // namespace bwprobe
