#include "cli/syntax.h"

#include <CLI/CLI.hpp>

#include "cli/output.h"

namespace bwprobe::cli {
namespace {

std::string placeholder_of(const CLI::Option& option) {
  if (!option.nonpositional()) return option.get_name(true);
  return option.get_items_expected_max() == 0 ? "" : option.get_type_name();
}

Parameter parameter_of(const CLI::Option& option) {
  Parameter parameter{.placeholder = placeholder_of(option),
                      .description = option.get_description(),
                      .is_required = option.get_required(),
                      .repeats = option.get_expected_max() > 1};
  for (const std::string& name : option.get_snames()) parameter.flags.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) parameter.flags.push_back("--" + name);
  return parameter;
}

Syntax syntax_of(const CLI::App& app) {
  const auto is_shown = [](const auto* item) { return !item->get_group().empty(); };
  Syntax syntax{app.get_name(), app.get_description(), app.get_footer()};
  for (const CLI::Option* option : app.get_options(is_shown))
    syntax.parameters.push_back(parameter_of(*option));
  for (const CLI::App* command : app.get_subcommands(is_shown))
    syntax.commands.push_back(syntax_of(*command));
  return syntax;
}

}  // namespace

bool answer_hidden_flag(const CLI::App& app, const std::vector<std::string>& arguments) {
  constexpr std::string_view kComplete = "--complete=";
  if (arguments.empty()) return false;
  if (arguments[0] == "--man-page") {
    deliver({}, man_page(syntax_of(app)));
  } else if (arguments[0].starts_with(kComplete)) {
    deliver({}, completions(syntax_of(app), {arguments.begin() + 1, arguments.end()},
                            arguments[0].substr(kComplete.size())));
  } else {
    return false;
  }
  return true;
}

}  // namespace bwprobe::cli
