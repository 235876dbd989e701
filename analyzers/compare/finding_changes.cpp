#include "analyzers/compare/finding_changes.h"

#include <set>

#include "analyzers/compare/counts.h"
#include "analyzers/compare/matcher.h"
#include "analyzers/rules/registry.h"

namespace bwprobe {
namespace {

constexpr double kMuchWorse = 1.5;

class FindingComparer {
 public:
  explicit FindingComparer(const Comparison& comparison)
      : before_(comparison.before.diagnosis),
        after_(comparison.after.diagnosis),
        has_same_calls_(comparison.has_same_calls()) {
    for (const KernelChange& change : comparison.kernels) {
      if (change.before && change.after) new_name_of_[change.before->name] = change.after->name;
    }
    for (const KernelChange& change : comparison.kernels) {
      const std::string& name = change.after ? change.after->name : renamed(change.before->name);
      if (change.before) old_sights_[name].add(*change.before);
      if (change.after) new_sights_[name].add(*change.after);
      // Where one side has no counts, only its time can tell.
      if (!change.before || !change.after || has_other_counts(change) ||
          (change.before->counts.has_value() != change.after->counts.has_value() &&
           change.trend != Trend::kWithinNoise)) {
        altered_.insert(name);
      }
    }
  }

  std::vector<FindingChange> compare() && {
    Matcher<Finding> matcher{addresses_of(before_.findings), addresses_of(after_.findings)};
    const std::set<const Finding*> olds(matcher.before.begin(), matcher.before.end());
    const auto subject = [&](const Finding& f) {
      // A framework's few kernels serve all its modules.
      return std::pair(f.id, f.module.empty() ? kernel_of(f, olds.contains(&f)) : f.module);
    };
    // Line numbers move with every edit above them; the line's text does not.
    const auto text = [](const Finding& f) { return f.location.value_or(Location{}).text; };
    matcher.match([&](const Finding& f) { return std::pair(subject(f), text(f)); }, any_number);
    matcher.match(subject, any_number);

    std::map<const Finding*, const Finding*> earlier;
    for (const auto& [was, is] : matcher.pairs) earlier[is] = was;
    for (const Finding& finding : after_.findings) add_present(finding, earlier[&finding]);
    for (const Finding* finding : matcher.before) add_gone(*finding);
    return std::move(changes_);
  }

 private:
  // Whether the later capture would have shown the finding, had it still been there.
  bool could_show(const Finding& finding) {
    if (after_.recording.is_cut_short()) return false;
    if (!finding.kernel) return true;
    const std::string name = kernel_of(finding, true);
    if (!new_sights_.contains(name))
      return std::ranges::count(after_.findings, rules::kLaunchFailed.id, &Finding::id) == 0;
    const rules::KernelRule* rule = rules::kernel_rule(finding.id);
    const Sight& was = old_sights_[name];
    const Sight& is = new_sights_[name];
    return (is.addresses || !was.addresses) &&
           (is.counters || !was.counters || rule == nullptr ||
            std::ranges::count(rule->needs, View::kCounters) == 0) &&
           (is.addresses || is.counters || !was.counters);
  }

  [[nodiscard]] const std::string& renamed(const std::string& old_name) const {
    const auto entry = new_name_of_.find(old_name);
    return entry == new_name_of_.end() ? old_name : entry->second;
  }

  // By its later name.
  [[nodiscard]] std::string kernel_of(const Finding& finding, bool is_old) const {
    return !finding.kernel ? "" : is_old ? renamed(*finding.kernel) : *finding.kernel;
  }

  [[nodiscard]] bool has_other_interruptions(const Finding& finding) const {
    const rules::ProgramRule* rule = rules::program_rule(finding.id);
    if (rule == nullptr || rule->shows_in == nullptr) return false;
    const auto [least, most] =
        std::minmax(before_.interruptions.*rule->shows_in, after_.interruptions.*rule->shows_in);
    return most > kWorthwhile * least + rule->stray_count;
  }

  // A gain is a ratio of times. If the work behind it is the same, only noise can have carried it
  // over a threshold.
  [[nodiscard]] bool is_about_the_same_work(const Finding& finding, bool is_old) const {
    return finding.gain && finding.severity != Severity::kError &&
           !altered_.contains(kernel_of(finding, is_old)) && !has_other_interruptions(finding) &&
           (finding.is_in_kernel || has_same_calls_);
  }

  void add_present(const Finding& finding, const Finding* was) {
    const bool is_same = is_about_the_same_work(finding, false);
    if (was != nullptr && was->severity > finding.severity && finding.severity == Severity::kNote &&
        !is_same) {
      changes_.push_back({*was, Status::kFixed});
      return;
    }
    const bool is_worse =
        was == nullptr || finding.severity > was->severity ||
        (finding.gain && was->gain && finding.gain->factor() > kMuchWorse * was->gain->factor());
    changes_.push_back({finding, is_worse && !is_same ? Status::kNew : Status::kUnchanged});
  }

  void add_gone(const Finding& finding) {
    if (!could_show(finding)) {
      changes_.push_back({finding, Status::kNotRechecked});
    } else if (!is_about_the_same_work(finding, true)) {
      changes_.push_back({finding, Status::kFixed});
    }
  }

  const Diagnosis& before_;
  const Diagnosis& after_;
  bool has_same_calls_;
  std::map<std::string, std::string> new_name_of_;
  std::set<std::string> altered_;
  std::map<std::string, Sight> old_sights_;
  std::map<std::string, Sight> new_sights_;
  std::vector<FindingChange> changes_;
};

// What kernels used to fetch from the host's memory, a fix has to copy.
double bytes_that_fixes_copy(const std::vector<FindingChange>& changes) {
  double bytes = 0;
  for (const auto& [finding, status, _] : changes) {
    if (status != Status::kFixed) continue;
    for (const char* key : {"host_bytes", "migrated_bytes"}) {
      if (const auto found = finding.measurements.find(key); found != finding.measurements.end())
        bytes += found->second;
    }
  }
  return bytes;
}

// One cause gives one finding: counts speak only where no rule has named the change.
void add_count_regressions(const Comparison& comparison, std::vector<FindingChange>& changes) {
  std::set<std::optional<std::string>> explained;
  std::set<std::optional<std::string>> mended;
  for (const auto& [finding, status, _] : changes) {
    if (status == Status::kFixed) mended.insert(finding.kernel);
    // Mending a false measurement often gives a kernel its real work back.
    const bool is_news = status == Status::kNew || (status == Status::kFixed && !finding.gain);
    if (is_news && (finding.severity > Severity::kNote || finding.is_ignored))
      explained.insert(finding.kernel);
  }
  const auto add = [&](const std::optional<Finding>& finding) {
    if (finding && explained.insert(finding->kernel).second)
      changes.push_back({*finding, Status::kNew});
  };
  std::vector<const KernelChange*> paired = addresses_of(comparison.kernels);
  std::erase_if(paired, [&](const KernelChange* change) {
    return !change->before || !change->after || explained.contains(change->before->name);
  });
  std::ranges::stable_sort(paired, std::greater(),
                           [](const KernelChange* change) { return change->after->total_time; });
  for (const KernelChange* change : paired) {
    const std::optional<Finding> finding = count_regression(*change);
    // A fix may well pay for its gain with some sectors.
    const bool is_price_of_a_fix = finding && finding->id == kMoreSectors &&
                                   change->trend == Trend::kFaster &&
                                   mended.contains(change->before->name);
    if (!is_price_of_a_fix) add(finding);
  }
  add(count_regression(comparison.before.diagnosis.work, comparison.after.diagnosis.work,
                       bytes_that_fixes_copy(changes)));
}

}  // namespace

std::vector<FindingChange> compare_findings(const Comparison& comparison,
                                            const std::vector<Accepted>& accepted) {
  std::vector<FindingChange> changes = FindingComparer(comparison).compare();
  const auto mark_accepted = [&] {
    for (FindingChange& change : changes) mark_if_accepted(change.finding, accepted);
  };
  mark_accepted();
  if (comparison.why_unjudged.empty()) add_count_regressions(comparison, changes);
  mark_accepted();
  return changes;
}

}  // namespace bwprobe
