#include "reports/html/account.h"

#include "analyzers/summary/program_account.h"
#include "reports/html/finding_card.h"
#include "text/units.h"

namespace bwprobe::reports::html {
namespace {

constexpr std::size_t kMostMechanisms = 6;
constexpr std::size_t kMostLinesOfAMechanism = 3;
constexpr double kShareWorthAPart = 0.03;
constexpr double kShareWorthALine = 0.01;
constexpr double kShareOfItsFinding = 0.25;  // Of a mechanism's time.

constexpr std::size_t kLongestQuotedLine = 76;

struct LineShare {
  std::optional<Location> location;
  double share = 0;
  std::set<const KernelList::Entry*> kernels;
};

struct MechanismShare {
  Mechanism mechanism;
  double share = 0;
  std::vector<LineShare> lines;
  std::map<const Finding*, double> findings;  // With the share that each is about.
};

const char* tone_of(Mechanism mechanism) {
  if (mechanism == Mechanism::kUsefulBytes) return "good";
  if (mechanism == Mechanism::kUnknown) return "plain";
  if (is_arithmetic(mechanism)) return "kernel";
  if (is_idle(mechanism)) return "idle";
  return mechanism >= Mechanism::kLink ? "copy" : "warning";
}

bool is_same_line(const std::optional<Location>& a, const std::optional<Location>& b) {
  return a && b ? a->line == b->line && a->file == b->file : !a && !b;
}

// A fault within a kernel has no part in the bytes that the kernel has to move.
bool would_shorten(const Finding& finding, const ProgramCost& cost) {
  if (finding.is_ignored || !finding.gain || finding.severity == Severity::kError) return false;
  if (cost.kernel == nullptr)
    return !finding.kernel && is_same_line(finding.location, cost.row.location);
  return !finding.is_in_kernel || (cost.row.mechanism != Mechanism::kUsefulBytes &&
                                   is_same_line(finding.location, cost.row.location));
}

void add_cost(const Diagnosis& diagnosis, const KernelList& kernels, const ProgramCost& cost,
              MechanismShare& part) {
  std::optional<Location> at = cost.row.location;
  if ((!at || !at->has_line()) && cost.kernel != nullptr) at = cost.kernel->location;
  if (at && !at->has_line()) at.reset();
  part.share += cost.share;
  const auto known = std::ranges::find_if(
      part.lines, [&](const LineShare& line) { return is_same_line(line.location, at); });
  // The costs come with the most time first, so a line that is this late stays small.
  constexpr std::size_t kMostLinesKept = 100;
  if (known == part.lines.end() && part.lines.size() == kMostLinesKept) return;
  LineShare& line = known != part.lines.end() ? *known : part.lines.emplace_back(LineShare{at});
  line.share += cost.share;
  if (cost.kernel == nullptr) {
    for (const Finding& finding : diagnosis.findings) {
      if (would_shorten(finding, cost)) part.findings[&finding] += cost.share;
    }
  } else if (const KernelList::Entry* entry =
                 kernels.find(cost.kernel->full_name, cost.kernel->range)) {
    line.kernels.insert(entry);
    for (const Finding* finding : entry->findings) {
      if (would_shorten(*finding, cost)) part.findings[finding] += cost.share;
    }
  }
}

std::vector<MechanismShare> by_mechanism(const Diagnosis& diagnosis, const KernelList& kernels) {
  std::vector<MechanismShare> parts;
  for (const ProgramCost& cost : program_account(diagnosis)) {
    const auto known = std::ranges::find(parts, cost.row.mechanism, &MechanismShare::mechanism);
    add_cost(
        diagnosis, kernels, cost,
        known != parts.end() ? *known : parts.emplace_back(MechanismShare{cost.row.mechanism}));
  }
  for (MechanismShare& part : parts)
    std::ranges::stable_sort(part.lines, std::greater(), &LineShare::share);
  std::ranges::stable_sort(parts, std::greater(), &MechanismShare::share);
  std::erase_if(parts, [](const MechanismShare& part) { return part.share < kShareWorthAPart; });
  parts.resize(std::min(parts.size(), kMostMechanisms));
  return parts;
}

Markup line_of(const LineShare& line, const Diagnosis& diagnosis, const std::string& link_base) {
  Markup text = line.location ? markup("{} <code class='quote'>{}</code>",
                                       place(*line.location, diagnosis.recording, link_base),
                                       cut_to(kLongestQuotedLine, line.location->text))
                              : markup("no line");
  if (line.kernels.size() == 1) {
    const KernelList::Entry& kernel = **line.kernels.begin();
    text += markup(" in <a href='#{}'><code>{}</code></a>", kernel.anchor, kernel.name);
  } else if (!line.kernels.empty()) {
    text += markup(" in {} kernels", line.kernels.size());
  }

  return markup("<li><span>{}</span><div>{}</div></li>\n", format_percent(line.share), text);
}

}  // namespace

Markup account(const Diagnosis& diagnosis, const KernelList& kernels,
               const std::string& link_base) {
  Markup bar;
  Markup parts;
  double rest = 1;
  for (const auto& [mechanism, share, lines, findings] : by_mechanism(diagnosis, kernels)) {
    const auto [id, words] = names_of(mechanism);
    const std::string percent = format_percent(share);
    bar += markup(
        "<a class='{0}' href='#time-{1}' style='width:{2:.2f}%' title='{3} {4}' aria-label='{3} "
        "{4}'>{5}</a>",
        tone_of(mechanism), id, 100 * share, percent, words,
        markup("<span>{} <i>{}</i></span>", percent, words));
    Markup items;
    const auto most =
        std::ranges::max_element(findings, {}, [](const auto& entry) { return entry.second; });
    const Markup finding = most != findings.end() && most->second >= kShareOfItsFinding * share
                               ? mention(*most->first, diagnosis)
                               : Markup{};
    for (std::size_t i = 0; i < std::min(lines.size(), kMostLinesOfAMechanism); ++i) {
      if (i == 0 || lines[i].share >= kShareWorthALine)
        items += line_of(lines[i], diagnosis, link_base);
    }
    parts += markup(
        "<div class='part {}' id='time-{}' tabindex='-1'><h3>{} {}</h3> {}\n<ul>{}</ul></div>\n",
        tone_of(mechanism), id, percent, words, finding, items);
    rest -= share;
  }
  if (bar.empty()) return {};
  return markup(
      "<div class='account'>{}</div>\n<p class='aside'>The bar is all the kernels' time, with the "
      "copies and gaps of steady running.{}</p>\n{}",
      bar,
      rest < kShareWorthALine
          ? ""
          : fmt::format(" Its empty {} is spread over smaller parts.", format_percent(rest)),
      parts);
}

}  // namespace bwprobe::reports::html
