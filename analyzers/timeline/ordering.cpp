#include "analyzers/timeline/ordering.h"

#include <algorithm>
#include <map>
#include <set>

namespace bwprobe {
namespace {

// Each event keeps a frontier. Beyond this many streams in one, the oldest counts as waited for,
// which can hide a fault but not invent one.
constexpr std::size_t kMostStreamsInFrontier = 256;
// Waits that overlap on several threads go over work again. This bounds how often.
constexpr std::size_t kRevisitsPerCall = 64;
// A copy that ends this soon after its call returns is over before the program can act on that.
constexpr Time kCopyTail = 10'000;

struct StreamState {
  std::vector<Work*> work;
  Frontier waits_for;  // In other streams.
  std::uint32_t awaited = 0;
  std::uint64_t legacy_version_seen = 0;
};

struct ContextState {
  std::uint32_t legacy_stream = kNoIndex;
  std::uint64_t legacy_version = 0;
  std::set<std::uint32_t> ahead_of_legacy;  // Blocking streams used since the legacy one last was.
  std::set<std::uint32_t> unawaited;
};

struct RecordedEvent {
  const Call* call;
  std::shared_ptr<const Frontier> frontier;
};

class Replay {
 public:
  explicit Replay(const Process& process)
      : process_(process),
        streams_(process.streams.size()),
        revisits_left_(kRevisitsPerCall * process.calls.size()) {}

  void queue(Work& work) {
    const Call& call = *work.call;
    now_ = call.start;
    if (call.kind == CallKind::kFailedLaunch) return;
    enter_stream(call.stream);
    if (is_staged(work) && work.gpu_start <= call.end()) await_stream(call.stream, call.end());
    StreamState& stream = streams_[call.stream];
    stream.work.push_back(&work);
    work.position = static_cast<std::uint32_t>(stream.work.size());
    context_of(call.stream).unawaited.insert(call.stream);
    if (call.kind == CallKind::kGraphLaunch && !events_in_graphs_.empty())
      last_graph_ = {&call, std::make_shared<Frontier>(frontier_of(call.stream))};
    if (blocks_host(work)) await_stream(call.stream, call.end());
  }

  void apply(const Call& call) {
    now_ = call.start;
    switch (call.kind) {
      case CallKind::kEventRecord:
        enter_stream(call.stream);
        events_[call.object] = {&call, std::make_shared<Frontier>(frontier_of(call.stream))};
        return;
      case CallKind::kContextEventRecord:
        events_[call.object] = {&call, std::make_shared<Frontier>(frontier_of_all())};
        return;
      case CallKind::kEventInGraph:
        events_in_graphs_.insert(call.object);
        return;
      case CallKind::kStreamWait:
        enter_stream(call.stream);
        if (const RecordedEvent* event = find(call.object)) merge(*event->frontier, call.stream);
        return;
      case CallKind::kContextWait:
        if (const RecordedEvent* event = find(call.object)) {
          for (std::uint32_t i = 0; i < streams_.size() && may_revisit(); ++i)
            merge(*event->frontier, i);
        }
        return;
      case CallKind::kEventSync:
        if (const RecordedEvent* event = find(call.object))
          return await(*event->frontier, call.end());
        return await_if_seen_to(call);
      case CallKind::kStreamSync:
        // Waiting for the legacy stream also waits for the blocking ones.
        if (process_.streams[call.stream].kind == StreamKind::kLegacy) enter_stream(call.stream);
        return await_stream(call.stream, call.end());
      case CallKind::kContextSync:
        if (has_green_contexts_) await_if_seen_to(call);
        return await_context(call.context, call.end());
      case CallKind::kAllocHost:
      case CallKind::kPoolAlloc:
        freed_without_waiting_.insert(call.object);
        return;
      case CallKind::kAlloc:
      case CallKind::kAllocManaged:
        freed_without_waiting_.erase(call.object);
        return;
      case CallKind::kFree:
        if (freed_without_waiting_.erase(call.object) > 0) return await_if_seen_to(call);
        return await_context(call.context, call.end());
      case CallKind::kEventElapsed:
        return add_pair(find(call.object), find(call.other), call);
      default:
        return;
    }
  }

  std::vector<EventPair> take_pairs() { return std::move(pairs_); }

 private:
  ContextState& context_of(std::uint32_t stream) {
    return contexts_[process_.streams[stream].context];
  }

  // Which graph records an event, and where, is not known. Taking the end of the latest one can
  // hide a fault but not invent one.
  [[nodiscard]] const RecordedEvent* find(std::uint64_t event) const {
    const auto entry = events_.find(event);
    const RecordedEvent* recorded = entry == events_.end() ? nullptr : &entry->second;
    const bool is_from_graph = last_graph_.call != nullptr && events_in_graphs_.contains(event) &&
                               (recorded == nullptr || recorded->call < last_graph_.call);
    return is_from_graph ? &last_graph_ : recorded;
  }

  // An upload from pageable memory returns once the driver has copied it aside.
  [[nodiscard]] bool is_staged(const Work& work) const {
    const std::span<const Transfer> transfers = work.transfers(process_);
    return (work.call->kind == CallKind::kCopy || work.call->kind == CallKind::kCopyAsync) &&
           !transfers.empty() && transfers[0].pageable &&
           transfers[0].kind == TransferKind::kUpload;
  }

  // Where CUDA promises no wait, as for a copy between GPUs or within one, what happened decides.
  [[nodiscard]] bool blocks_host(const Work& work) const {
    if (process_.launches_block && work.is_launch()) return true;
    const Call& call = *work.call;
    const std::span<const Transfer> transfers = work.transfers(process_);
    if (is_staged(work)) return work.gpu_end <= call.end() + kCopyTail;
    if (call.kind == CallKind::kCopy)
      return transfers.empty() || involves_host(transfers[0].kind) || work.gpu_end <= call.end();
    return call.kind == CallKind::kCopyAsync && !transfers.empty() && transfers[0].pageable &&
           transfers[0].kind == TransferKind::kDownload;
  }

  template <class Visit>
  void for_each_unawaited(Visit visit) {
    for (const auto& entry : contexts_) {
      for (const std::uint32_t index : entry.second.unawaited) {
        if (!may_revisit()) return;
        visit(index);
      }
    }
  }

  // For a call that may wait but need not: it did if a stream ran dry while it was under way.
  void await_if_seen_to(const Call& call) {
    std::vector<std::uint32_t> finished;
    bool has_waited = false;
    for_each_unawaited([&](std::uint32_t index) {
      const Time end = streams_[index].work.back()->gpu_end;
      if (end > call.end()) return;
      finished.push_back(index);
      has_waited = has_waited || end > call.start;
    });
    if (!has_waited) return;
    for (const std::uint32_t index : finished) await_stream(index, call.end());
  }

  // A green context's streams are listed under whichever context was current.
  Frontier frontier_of_all() {
    Frontier frontier;
    for_each_unawaited([&](std::uint32_t index) {
      frontier.advance(index, static_cast<std::uint32_t>(streams_[index].work.size()));
    });
    return frontier;
  }

  // Applies the implicit ordering between the legacy stream and the blocking ones.
  void enter_stream(std::uint32_t index) {
    const StreamKind kind = process_.streams[index].kind;
    if (kind == StreamKind::kNonBlocking) return;
    ContextState& context = context_of(index);
    if (kind == StreamKind::kLegacy) {
      for (const std::uint32_t other : context.ahead_of_legacy) merge(frontier_of(other), index);
      context.ahead_of_legacy.clear();
      context.legacy_stream = index;
      ++context.legacy_version;
      return;
    }
    if (streams_[index].legacy_version_seen != context.legacy_version) {
      streams_[index].legacy_version_seen = context.legacy_version;
      merge(frontier_of(context.legacy_stream), index);
    }
    context.ahead_of_legacy.insert(index);
  }

  [[nodiscard]] Frontier frontier_of(std::uint32_t index) const {
    Frontier frontier = streams_[index].waits_for;
    frontier.advance(index, static_cast<std::uint32_t>(streams_[index].work.size()));
    return frontier;
  }

  void merge(const Frontier& from, std::uint32_t into) {
    Frontier& frontier = streams_[into].waits_for;
    for (const auto& [stream, position] : from.positions) {
      if (position > streams_[stream].awaited) frontier.advance(stream, position);
    }
    if (frontier.positions.size() <= kMostStreamsInFrontier) return;
    const auto kept = frontier.positions.end() - kMostStreamsInFrontier;
    await({{frontier.positions.begin(), kept}}, now_);
    frontier.positions.erase(frontier.positions.begin(), kept);
  }

  bool may_revisit() {
    if (revisits_left_ == 0) return false;
    --revisits_left_;
    return true;
  }

  void await(const Frontier& frontier, Time time) {
    for (const auto& [index, position] : frontier.positions) {
      StreamState& stream = streams_[index];
      // Another thread's wait may have begun earlier than this one and ended later.
      for (std::uint32_t i = std::min(position, stream.awaited);
           i > 0 && stream.work[i - 1]->awaited_at > time && may_revisit(); --i) {
        stream.work[i - 1]->awaited_at = time;
      }
      for (; stream.awaited < position; ++stream.awaited)
        stream.work[stream.awaited]->awaited_at = time;
    }
  }

  void await_stream(std::uint32_t index, Time time) {
    await(frontier_of(index), time);
    streams_[index].waits_for = {};
  }

  void await_context(std::uint32_t id, Time time) {
    ContextState& context = contexts_[id];
    // Streams stay listed until their waits are in the past, for the same reason as in await().
    std::erase_if(context.unawaited, [&](std::uint32_t index) {
      const bool was_awaited = streams_[index].work.back()->awaited_at < time;
      await_stream(index, time);
      return was_awaited || !may_revisit();
    });
  }

  void add_pair(const RecordedEvent* start, const RecordedEvent* stop, const Call& query) {
    if (start == nullptr || stop == nullptr) return;
    // The query fails unless both events have happened.
    await(*stop->frontier, query.end());
    if (start->call->kind != CallKind::kEventRecord || stop->call->kind != CallKind::kEventRecord ||
        start->call->start >= stop->call->start) {
      return;
    }
    pairs_.push_back({start->call, stop->call, &query, stop->frontier});
    const std::uint32_t index = stop->call->stream;
    if (start->call->stream != index) return;
    StreamState& stream = streams_[index];
    const std::uint32_t first = start->frontier->position_of(index);
    for (std::uint32_t i = stop->frontier->position_of(index);
         i > first && !stream.work[i - 1]->timed_by_events; --i) {
      stream.work[i - 1]->timed_by_events = true;
    }
  }

  const Process& process_;
  std::vector<StreamState> streams_;
  std::map<std::uint32_t, ContextState> contexts_;
  std::map<std::uint64_t, RecordedEvent> events_;
  std::set<std::uint64_t> events_in_graphs_;
  RecordedEvent last_graph_{};
  std::set<std::uint64_t> freed_without_waiting_;
  bool has_green_contexts_ = std::ranges::any_of(process_.streams, &Stream::sm_count);
  std::vector<EventPair> pairs_;
  std::size_t revisits_left_;
  Time now_ = 0;
};

}  // namespace

std::uint32_t Frontier::position_of(std::uint32_t stream) const {
  const auto entry = std::ranges::lower_bound(positions, std::pair(stream, 0U));
  return entry != positions.end() && entry->first == stream ? entry->second : 0;
}

void Frontier::advance(std::uint32_t stream, std::uint32_t position) {
  const auto entry = std::ranges::lower_bound(positions, std::pair(stream, 0U));
  if (entry != positions.end() && entry->first == stream) {
    entry->second = std::max(entry->second, position);
  } else {
    positions.insert(entry, {stream, position});
  }
}

std::vector<EventPair> order_work(const Process& process, std::vector<Work>& work) {
  Replay replay(process);
  auto next = work.begin();
  for (const Call& call : process.calls) {
    if (next != work.end() && next->call == &call) {
      replay.queue(*next++);
    } else {
      replay.apply(call);
    }
  }
  return replay.take_pairs();
}

}  // namespace bwprobe
