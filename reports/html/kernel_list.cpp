#include "reports/html/kernel_list.h"

#include "reports/html/bars.h"
#include "reports/html/finding_card.h"
#include "text/units.h"

namespace bwprobe::reports::html {
namespace {

constexpr std::size_t kOpenKernels = 6;
constexpr std::size_t kMostKernels = 500;
constexpr std::size_t kMostLinks = 8;

std::string costs_of(const KernelTotal& kernel) {
  const std::string& range = kernel.shapes[0]->range;
  return fmt::format("{} in {}, {} of the kernel time{}", format_time(kernel.total_time),
                     format_count(kernel.launches, "launch"),
                     format_percent(kernel.share_of_kernel_time),
                     range.empty() ? "" : "; in " + range);
}

Markup details_of(const KernelTotal& kernel) {
  const KernelRow& main = *kernel.shapes[0];
  Markup details = table(shape_table(kernel));
  if (main.source.lines.empty()) return folded("Launches", details);
  return folded("Launches and source",
                details + markup("<p class='aside'>{}</p>\n", describe_source(main)) +
                    table(source_table(main), "listing"));
}

}  // namespace

KernelList::KernelList(const Diagnosis& diagnosis)
    : diagnosis_(diagnosis), kernels_(kernel_totals(diagnosis.kernels)) {
  std::ranges::stable_sort(kernels_, std::greater(),
                           [](const KernelTotal& kernel) { return kernel.lost_time.value_or(0); });
  std::map<std::string, const Finding*> by_key;
  for (const Finding& finding : diagnosis.findings) by_key.try_emplace(key_of(finding), &finding);
  std::set<std::string_view> about_timers;
  for (const CheckedNumber& number : diagnosis.numbers) about_timers.insert(number.finding_id);
  // A framework's kernels may differ only in template arguments that the name leaves out.
  std::map<std::pair<std::string, std::string>, int> uses;
  for (std::size_t i = 0; i < std::min(kernels_.size(), kMostKernels); ++i) {
    const KernelRow& main = *kernels_[i].shapes[0];
    Entry& entry =
        entries_.emplace_back(Entry{name_of(main), main.range, fmt::format("kernel-{}", i + 1)});
    if (const int count = ++uses[{entry.name, main.range}]; count > 1)
      entry.name += fmt::format(" #{}", count);
    index_of_[{main.full_name, main.range}] = i;
    std::set<const Finding*> about_it;
    for (const KernelRow* shape : kernels_[i].shapes) {
      for (const std::string& key : shape->findings) {
        if (const auto found = by_key.find(key); found != by_key.end())
          about_it.insert(found->second);
      }
    }
    for (const Finding* finding : about_it) {
      const bool is_of_other = finding->is_in_kernel && finding->kernel != main.name;
      (is_of_other ? entry.findings_of_others : entry.findings).push_back(finding);
      if (entry.fault == nullptr && !finding->is_ignored && !about_timers.contains(finding->id))
        entry.fault = finding;
    }
  }
}

const KernelList::Entry* KernelList::find(const std::string& full_name,
                                          const std::string& range) const {
  const auto found = index_of_.find({full_name, range});
  return found == index_of_.end() ? nullptr : &entries_[found->second];
}

Markup KernelList::row(std::size_t index) const {
  const KernelTotal& kernel = kernels_[index];
  const Entry& entry = entries_[index];
  const KernelRow& main = *kernel.shapes[0];
  Markup notes;
  // A kernel at its ceiling is not well if it need not run at all.
  const char* tone = entry.fault != nullptr && entry.fault->severity > Severity::kNote
                         ? level_of(*entry.fault)
                         : "";
  for (const Finding* finding : entry.findings)
    notes += markup("<p>{}</p>\n", mention(*finding, diagnosis_));
  for (const Finding* finding : entry.findings_of_others) {
    notes += markup(
        "<p class='aside'>It has {}, as does <code>{}</code>. For its own fix and gain, pick it "
        "with "
        "<code>--kernel</code>.</p>\n",
        finding->id, finding->kernel.value_or(""));
  }
  for (const KernelRow* shape : kernel.shapes) {
    if (shape->shows_account) notes += table(account_table(*shape));
    if (!shape->evidence.empty()) notes += markup("<p class='aside'>{}</p>\n", shape->evidence);
  }
  const Markup loss = kernel.lost_time.value_or(0) > 0
                          ? markup(" <b class='loss'>loses {}</b>", format_time(*kernel.lost_time))
                          : Markup{};
  const Markup label = markup("<code title='{}'>{}</code>{}<small>{}</small>", main.full_name,
                              entry.name, loss, costs_of(kernel));
  return markup("<div class='listed' id='{}' tabindex='-1'>{}{}{}</div>\n", entry.anchor,
                ceiling_bar(label, main, tone), notes, details_of(kernel));
}

Markup KernelList::rows() const {
  if (kernels_.empty()) return {};
  Markup first = markup(
      "<p class='aside'>Those that lose most time come first, and the rest by their time. A bar is "
      "a kernel's bandwidth, and the mark at its end the ceiling. A ~ marks what is derived from "
      "sampled addresses.</p>\n");
  Markup rest;
  const std::size_t shown = entries_.size();
  for (std::size_t i = 0; i < shown; ++i) (i < kOpenKernels ? first : rest) += row(i);
  return first + folded(format_count(shown - std::min(shown, kOpenKernels), "more kernel"), rest) +
         left_out(kernels_.size(), shown, "kernel", "json");
}

Markup KernelList::links_from(const Finding& finding) const {
  Markup links;
  std::size_t count = 0;
  for (const Entry& entry : entries_) {
    if (std::ranges::count(entry.findings, &finding) == 0 || ++count > kMostLinks) continue;
    links += markup("{}<a href='#{}'><code>{}</code>{}</a>", count == 1 ? "" : ", ", entry.anchor,
                    entry.name, entry.range.empty() ? "" : " in " + entry.range);
  }
  if (count == 0) return {};
  if (count > kMostLinks) links += markup(" and {} more", count - kMostLinks);
  return markup("<p class='kernels'><b>{}:</b> {}</p>\n", count == 1 ? "Kernel" : "Kernels", links);
}

}  // namespace bwprobe::reports::html
