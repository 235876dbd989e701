#include "probe/timeline/buffer_pool.h"

#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

using probe::BufferPool;

TEST(BufferPool, GivesLargeBuffersOnlyWhileTheyFillQuickly) {
  BufferPool pool;
  const auto size_at = [&](Time now) {
    const std::span<std::uint8_t> buffer = pool.take(now);
    pool.give_back(buffer);
    return buffer.size();
  };
  EXPECT_EQ(size_at(kSecond), BufferPool::kSmallest);
  EXPECT_EQ(size_at(kSecond + kMillisecond), 2 * BufferPool::kSmallest);
  for (int i = 2; i < 10; ++i) size_at(kSecond + i * kMillisecond);
  EXPECT_EQ(size_at(kSecond + 10 * kMillisecond), BufferPool::kLargest);
  EXPECT_EQ(size_at(2 * kSecond), BufferPool::kSmallest);
}

TEST(BufferPool, ClearsWhatWasUsed) {
  BufferPool pool;
  const std::span<std::uint8_t> first = pool.take(kSecond);
  std::ranges::fill(first.first(100), 1);
  pool.give_back(first.first(100));
  const std::span<std::uint8_t> second = pool.take(kSecond);
  EXPECT_EQ(second.data(), first.data());
  EXPECT_EQ(std::ranges::count(second, 0), second.size());
  pool.give_back(second);
}

}  // namespace
}  // namespace bwprobe::test
