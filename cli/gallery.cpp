#include <fmt/format.h>

#include <sstream>

#include "analyzers/analysis.h"
#include "capture/error.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/recording.h"
#include "cli/verifier.h"
#include "probe/launcher/child.h"
#include "probe/launcher/toolkit.h"
#include "reports/gallery_report.h"
#include "reports/report.h"
#include "reports/text.h"

namespace bwprobe::cli {
namespace {

struct Variant {
  std::string name;  // family/variant:size
  std::string description;
};

std::vector<Variant> selected_variants(std::vector<std::string> command) {
  std::string listing;
  std::string errors;
  command.emplace_back("--list");
  if (const ChildResult result = run_tool(command, listing, errors); !result.succeeded()) {
    errors.erase(errors.find_last_not_of('\n') + 1);
    if (result.status == kBadInput) throw InputError(errors);
    throw RecordingError("the gallery does not start: " + errors);
  }
  std::vector<Variant> variants;
  std::istringstream lines(listing);
  for (std::string line; std::getline(lines, line);)
    variants.push_back({line.substr(0, line.find('\t')), line.substr(line.rfind('\t') + 1)});
  return variants;
}

}  // namespace

int gallery(const Options& options) {
  const Installation installation = Installation::of_this_program();
  const bool as_json = format_of(options) == "json";
  std::vector<std::string> command = {installation.gallery()};
  command.insert(command.end(), options.operands.begin(), options.operands.end());
  const std::vector<Variant> variants = selected_variants(command);
  if (options.list) {
    if (as_json) throw InputError("--list gives only a table");
    reports::Table table{{{"variant", false}, {"what it shows", false}}};
    for (const Variant& variant : variants)
      table.rows.push_back({variant.name, variant.description});
    deliver(options, reports::lay_out(table));
    return kDiagnosed;
  }
  if (options.run_only) {
    if (const auto why = why_no_gpu(false)) throw RecordingError(*why);
    become(command);
  }
  check_writable(options.output);
  check_writable(options.save);

  std::vector<Selection> selections;
  selections.reserve(variants.size());
  for (const Variant& variant : variants) selections.push_back({variant.name + "/measurement"});
  RecordOptions settings = record_options(options, command);
  settings.input = settings.output = -1;
  Recorder recorder(installation, settings);
  add_views(recorder, selections);
  std::optional<Verifier> verifier;
  if (options.verify) verifier.emplace(options, recorder, selections);
  const Capture capture = recorder.finish();
  save(capture, options.save);
  if (capture.recording.is_cut_short()) {
    throw RecordingError(fmt::format("the gallery {}: {}", describe_ending(capture.recording),
                                     capture.output.empty() ? "" : capture.output.back().text));
  }

  const Analysis analysis(capture);
  std::vector<reports::VariantDiagnosis> results;
  for (std::size_t i = 0; i < variants.size(); ++i) {
    results.push_back({variants[i].name, analysis.diagnose(selections[i])});
    if (verifier) verifier->add_results(results.back().diagnosis);
  }
  deliver(options, as_json ? reports::gallery_json(results)
                   : results.size() == 1
                       ? reports::terminal_report(results[0].diagnosis, wants_colour(options))
                       : reports::gallery_report(results));
  return kDiagnosed;
}

}  // namespace bwprobe::cli
