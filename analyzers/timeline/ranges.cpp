#include "analyzers/timeline/ranges.h"

#include <algorithm>
#include <cctype>
#include <set>

namespace bwprobe {
namespace {

// Ranges that are opened beyond this depth, as by a push without its pop, are passed over.
constexpr std::size_t kMaxDepth = 16;

std::string without_digits(const std::string& name) {
  std::string pattern;
  for (const char c : name) {
    if (std::isdigit(static_cast<unsigned char>(c)) == 0) {
      pattern.push_back(c);
    } else if (!pattern.ends_with('#')) {
      pattern.push_back('#');
    }
  }
  return pattern;
}

// "step 1" to "step 5000" are one range to the reader, and as such hold enough time to matter.
class NameFolder {
 public:
  explicit NameFolder(const std::vector<RangeMark>& marks) {
    for (const RangeMark& mark : marks) {
      std::set<std::string_view>& names = names_[without_digits(mark.name)];
      if (names.size() <= RangeIndex::kMaxNumberedRanges) names.insert(mark.name);
    }
  }

  std::string operator()(const std::string& name) {
    std::string pattern = without_digits(name);
    return names_[pattern].size() > RangeIndex::kMaxNumberedRanges ? pattern : name;
  }

 private:
  std::unordered_map<std::string, std::set<std::string_view>> names_;
};

struct OpenRange {
  std::uint64_t key;
  std::string name;
  std::uint64_t declared_bytes;
};

struct OpenRanges {
  std::vector<OpenRange> list;
  std::size_t passed_over = 0;
};

}  // namespace

RangeIndex::RangeIndex(const Process& process) {
  NameFolder fold(process.range_marks);
  std::unordered_map<std::uint32_t, OpenRanges> stacks;
  OpenRanges started;
  for (const RangeMark& mark : process.range_marks) {
    const bool is_stacked = mark.kind == MarkKind::kPush || mark.kind == MarkKind::kPop;
    OpenRanges& open = is_stacked ? stacks[mark.thread] : started;
    if (mark.kind == MarkKind::kPush || mark.kind == MarkKind::kStart) {
      if (open.list.size() < kMaxDepth) {
        open.list.push_back(
            {mark.key, fold(mark.name), mark.domain == kDeclaringDomain ? mark.payload : 0});
      } else if (is_stacked) {
        ++open.passed_over;
      }
    } else if (open.passed_over > 0) {
      --open.passed_over;
    } else {
      // Each domain has a stack of its own, so the innermost range need not be the one that ends.
      const auto last = std::find_if(open.list.rbegin(), open.list.rend(),
                                     [&](const OpenRange& range) { return range.key == mark.key; });
      if (last != open.list.rend()) open.list.erase(std::next(last).base());
    }
    std::uint32_t range = 0;
    for (const OpenRange& entry : open.list)
      range = nested(range, entry.name, entry.declared_bytes);
    (is_stacked ? pushed_[mark.thread] : started_).push_back({mark.time, range});
  }
}

std::uint32_t RangeIndex::range_at(std::uint32_t thread, Time time) {
  const auto latest = [&](const std::vector<Change>& changes) {
    const auto next = std::ranges::upper_bound(changes, time, {}, &Change::time);
    return next == changes.begin() ? 0 : std::prev(next)->range;
  };
  const auto own = pushed_.find(thread);
  const std::uint32_t inner = own == pushed_.end() ? 0 : latest(own->second);
  const std::uint32_t outer = latest(started_);
  if (outer == 0 || inner == 0) return std::max(outer, inner);
  const Range innermost = ranges_[inner];
  return nested(outer, innermost.path, innermost.declared_bytes);
}

std::uint32_t RangeIndex::nested(std::uint32_t outer, const std::string& name,
                                 std::uint64_t declared_bytes) {
  const auto [entry, is_new] = children_.try_emplace({outer, name, declared_bytes}, ranges_.size());
  if (is_new) {
    const Range& parent = ranges_[outer];
    ranges_.push_back({outer == 0 ? name : parent.path + "/" + name,
                       declared_bytes != 0 ? declared_bytes : parent.declared_bytes});
  }
  return entry->second;
}

bool path_contains(std::string_view path, std::string_view wanted) {
  const auto bounded = [](std::string_view names) { return "/" + std::string(names) + "/"; };
  return bounded(path).find(bounded(wanted)) != std::string::npos;
}

}  // namespace bwprobe
