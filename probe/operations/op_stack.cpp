#include "probe/operations/op_stack.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <unordered_map>

#include "capture/limits.h"
#include "probe/guest/guest.h"
#include "probe/guest/session.h"

namespace bwprobe::probe {
namespace {

// Of all the records together. A job whose shapes always change gets none for its later steps.
constexpr std::size_t kMostRecordedWords = 4 << 20;
constexpr std::size_t kWordsOfRecord = 16;
constexpr std::size_t kWordsOfOperand = 4;  // Its argument, its element, and two lengths.

struct Entry {
  OpenOp op;
  std::array<char, 96> name{};
  std::uint64_t true_arguments = 0;
  std::size_t first_word = 0;
  std::size_t end_word = 0;
  std::uint32_t record = kNoIndex;
};

// It needs no destructor, since operators may still run while a thread's own objects are destroyed.
struct Stack {
  std::array<Entry, limits::kOpDepth> entries;
  std::array<std::int64_t, 8192> words;
  std::size_t depth = 0;
  std::size_t with_work = 0;  // Of the entries, from the outermost.
};
thread_local Stack g_stack;

TensorOp describe(const Entry& entry, std::uint32_t parent, std::span<const std::int64_t> words) {
  TensorOp op{entry.name.data(), parent, {}, entry.true_arguments, entry.op.allows_tf32};
  while (!words.empty()) {
    const auto sizes = words.subspan(kWordsOfOperand, words[2]);
    const auto strides = words.subspan(kWordsOfOperand + sizes.size(), words[3]);
    op.operands.push_back({static_cast<std::uint32_t>(words[0]),
                           static_cast<Element>(words[1]),
                           {sizes.begin(), sizes.end()},
                           {strides.begin(), strides.end()}});
    words = words.subspan(kWordsOfOperand + sizes.size() + strides.size());
  }
  return op;
}

std::uint32_t record_of(const Entry& entry, std::uint32_t parent) {
  const auto words = std::span(g_stack.words).first(entry.end_word).subspan(entry.first_word);
  std::uint64_t hash = guest::mix(std::hash<std::string_view>()(entry.name.data()), parent);
  hash = guest::mix(guest::mix(hash, entry.true_arguments), entry.op.allows_tf32 ? 1 : 0);
  for (const std::int64_t word : words) hash = guest::mix(hash, word);

  static auto* const mutex = new std::mutex;
  static auto* const known = new std::unordered_map<std::uint64_t, std::uint32_t>;
  static std::size_t recorded_words = 0;
  const std::lock_guard lock(*mutex);
  if (const auto found = known->find(hash); found != known->end()) return found->second;
  if (recorded_words >= kMostRecordedWords) return kNoIndex;
  recorded_words += kWordsOfRecord + words.size();
  guest::append(describe(entry, parent, words));
  return known->emplace(hash, known->size()).first->second;
}

void record_call(Stack& stack, std::uint32_t correlation) {
  CallInOp call{correlation, kNoIndex, static_cast<std::uint32_t>(stack.with_work)};
  for (Entry& entry : std::span(stack.entries).first(stack.depth)) {
    if (entry.record == kNoIndex) entry.record = record_of(entry, call.op);
    if (entry.record == kNoIndex) return;
    call.op = entry.record;
    // Backward may run forward operators again, as for a checkpoint.
    if (entry.op.sequence >= 0 && !call.is_backward) call.sequence = entry.op.sequence;
    call.is_backward = call.is_backward || entry.op.is_backward;
  }
  stack.with_work = stack.depth;
  guest::append(call);
}

void cut_to(Stack& stack, std::size_t depth) {
  stack.depth = depth;
  stack.with_work = std::min(stack.with_work, depth);
}

}  // namespace

bool begin_op(std::string_view name, const OpenOp& op) {
  Stack& stack = g_stack;
  if (stack.depth > 0 && stack.entries[stack.depth - 1].op.ends_with_launch)
    cut_to(stack, stack.depth - 1);
  if (stack.depth == stack.entries.size()) return false;
  const std::size_t word = stack.depth == 0 ? 0 : stack.entries[stack.depth - 1].end_word;
  Entry& entry = stack.entries[stack.depth++] = {.op = op, .first_word = word, .end_word = word};
  name.copy(entry.name.data(), entry.name.size() - 1);
  return true;
}

void add_operand(std::uint32_t argument, Element element, std::span<const std::int64_t> sizes,
                 std::span<const std::int64_t> strides) {
  Stack& stack = g_stack;
  std::size_t& end = stack.entries[stack.depth - 1].end_word;
  if (sizes.size() > limits::kRank ||
      end + kWordsOfOperand + sizes.size() + strides.size() > stack.words.size())
    return;
  const auto add = [&](std::int64_t word) { stack.words[end++] = word; };
  add(argument);
  add(static_cast<std::int64_t>(element));
  add(std::ssize(sizes));
  add(std::ssize(strides));
  std::ranges::for_each(sizes, add);
  std::ranges::for_each(strides, add);
}

void add_true_argument(std::uint32_t argument) {
  if (argument < 64)
    g_stack.entries[g_stack.depth - 1].true_arguments |= std::uint64_t{1} << argument;
}

void end_op(const void* owner) {
  Stack& stack = g_stack;
  for (std::size_t depth = stack.depth; depth-- > 0;) {
    if (stack.entries[depth].op.owner == owner) return cut_to(stack, depth);
  }
}

void note_work_in_op(std::uint32_t correlation, bool is_launch, bool is_recorded) {
  Stack& stack = g_stack;
  if (stack.depth == 0) return;
  if (is_recorded) record_call(stack, correlation);
  if (is_launch && stack.entries[stack.depth - 1].op.ends_with_launch)
    cut_to(stack, stack.depth - 1);
}

}  // namespace bwprobe::probe
