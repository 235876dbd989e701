#include "analyzers/rules/wording.h"

namespace bwprobe::rules {
namespace {

std::string fix_for(const Claim& claim) {
  const std::string convert = claim.facts->uses_events()
                                  ? "convert the time between the events from milliseconds"
                                  : "convert the clock's time from the unit that it really has";
  // The same figures come out if a kernel's inner loop was optimized away.
  return convert + (claim.slip < 1 ? ". If the figure is for one of many rounds inside a kernel, "
                                     "check that the compiler has kept them."
                                   : ", and print the unit that the result is in.");
}

std::vector<Lead> wrong_unit(const Program& program, const Unclaimed&) {
  std::vector<Lead> leads;
  for (const std::vector<const Claim*>& claims :
       claims_by_timer(program.claims, [](const Claim& claim) { return claim.slip != 1; })) {
    const Claim& first = *claims[0];
    Lead lead{about_span(*first.facts, "figure in the wrong unit")};
    const double as_measured = first.printed_for(first.facts->window->measured);
    const bool is_too_high = first.printed() > as_measured;
    lead.finding.evidence = {fmt::format(
        "{} Its timer gives {}: the digits are the same, but the figure is {:.0f} times too {}.",
        quoted_figure(first), value_of(first, as_measured), std::max(first.slip, 1 / first.slip),
        is_too_high ? "high" : "low")};
    lead.finding.fix = fix_for(first);
    lead.finding.measurements = {{"time_over_measured", first.slip}};
    for (const Claim* claim : claims)
      lead.corrections.push_back({claim, claim->true_value(claim->facts->time_alone)});
    if (std::ranges::all_of(claims, [](const Claim* claim) {
          return claim->figure.line_mentions({"eta ", "estimat", "expect", "extrapol", "project",
                                              "remain", "left", "thousand", "million", "1000 ",
                                              "1000000 ", "1e3 ", "1e6 ", "1 k ", "1 m "});
        })) {
      doubt_for_label(lead, Severity::kNote);
    } else if (first.slip < 1) {
      doubt(lead, Severity::kNote, "It may be meant for one of many rounds inside a kernel.");
    }
    leads.push_back(std::move(lead));
  }
  return leads;
}

}  // namespace

const ProgramRule kWrongUnit{.id = "wrong-unit", .check = wrong_unit};

}  // namespace bwprobe::rules
