// A gradient needs its operation's inputs or its result, so backward work uses bytes that its
// forward work used. Other work did too, but backward takes the operations in reverse order: the
// match is the one that explains the most work in that order.

#include "analyzers/step/backward.h"

namespace bwprobe {
namespace {

// Of the forward work that used one buffer. It bounds the search.
constexpr std::size_t kMostUsers = 128;

using Users = std::map<std::uint64_t, std::vector<std::size_t>>;  // Of each pointer.

Users users_of_pointers(const Flow& flow, std::size_t forward, std::size_t backward) {
  Users users;
  std::size_t unseen = 0;
  for (std::size_t place = forward; place < backward; ++place) {
    unseen += flow.nodes[place].is_seen() ? 0 : 1;
    for (const std::uint64_t pointer : flow.nodes[place].seen->pointers)
      users[pointer].push_back(place);
  }
  // A library's workspace tells nothing.
  std::erase_if(users, [&](const auto& entry) {
    return entry.second.size() > std::clamp<std::size_t>(unseen / 2, 1, kMostUsers);
  });
  return users;
}

std::set<std::size_t> candidates_for(const Flow::Node& node, const Users& users) {
  std::set<std::size_t> places;
  for (const std::uint64_t pointer : node.seen->pointers) {
    if (const auto found = users.find(pointer); found != users.end() && places.size() < kMostUsers)
      places.insert(found->second.begin(), found->second.end());
  }
  for (const Read* read : node.reads) {
    if (!node.is_seen() || places.size() >= kMostUsers) break;
    const Value& value = *read->value;
    if (read->extent == nullptr || read->is_sliver() || value.reads.size() > kMostUsers) continue;
    if (value.writer) places.insert(*value.writer);
    for (const std::size_t reader : value.readers()) places.insert(reader);
  }
  return places;
}

}  // namespace

std::vector<std::optional<std::size_t>> match_to_forward(const Flow& flow, std::size_t forward,
                                                         std::size_t backward, std::size_t end) {
  struct Match {
    std::size_t place;
    std::size_t of_forward;
    const Match* before;
  };
  const Users users = users_of_pointers(flow, forward, backward);
  std::deque<Match> matches;
  // For each length, the sequence of matches that ends latest in the forward work.
  std::vector<const Match*> best;
  for (std::size_t place = backward; place < end; ++place) {
    // The earliest first, so that none extends another of the same work.
    for (const std::size_t candidate : candidates_for(flow.nodes[place], users)) {
      if (candidate < forward || candidate >= backward) continue;
      const auto longer =
          std::ranges::upper_bound(best, candidate, std::greater(), &Match::of_forward);
      const Match* match = &matches.emplace_back(
          Match{place, candidate, longer == best.begin() ? nullptr : *std::prev(longer)});
      (longer == best.end() ? best.emplace_back() : *longer) = match;
    }
  }
  std::vector<std::optional<std::size_t>> found(end - backward);
  for (const Match* match = best.empty() ? nullptr : best.back(); match != nullptr;
       match = match->before)
    found[match->place - backward] = match->of_forward;
  return found;
}

}  // namespace bwprobe
