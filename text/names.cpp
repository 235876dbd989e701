#include "text/names.h"

#include <algorithm>
#include <cctype>
#include <iterator>
#include <set>
#include <sstream>
#include <string_view>
#include <vector>

namespace bwprobe {
namespace {

constexpr std::size_t kComfortableLength = 48;
constexpr std::size_t kLongest = 96;
constexpr const char* kLambda = "lambda";

bool is_identifier(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

std::string replaced(const std::string& text, std::string_view part, std::string_view by) {
  std::string rest;
  std::size_t from = 0;
  for (std::size_t at = 0; (at = text.find(part, from)) != std::string::npos;
       from = at + part.size()) {
    rest.append(text, from, at - from).append(by);
  }
  return rest.append(text, from);
}

std::string without(const std::string& text, std::string_view part) {
  return replaced(text, part, "");
}

// Numba puts a long hash in one.
std::string without_abi_tags(const std::string& name) {
  std::string rest;
  std::size_t from = 0;
  for (std::size_t at = 0;
       from < name.size() && (at = name.find("[abi:", from)) != std::string::npos;) {
    rest.append(name, from, at - from);
    from = std::min(name.find(']', at), name.size() - 1) + 1;
  }
  return rest.append(name, from);
}

std::string without_parameters(std::string name) {
  if (name.ends_with(" const")) name.resize(name.size() - 6);
  if (!name.ends_with(')')) return name;
  int depth = 0;
  for (std::size_t i = name.size(); i-- > 1;) {
    depth += name[i] == ')' ? 1 : name[i] == '(' ? -1 : 0;
    if (depth == 0) return name.substr(0, i);
  }
  return name;
}

std::string without_return_type(const std::string& name) {
  int depth = 0;
  for (std::size_t i = 0; i < name.size() && (depth > 0 || name[i] != '('); ++i) {
    depth += name[i] == '<' ? 1 : name[i] == '>' ? -1 : 0;
    if (depth == 0 && name[i] == ' ' && name.ends_with('>')) return name.substr(i + 1);
  }
  return name.starts_with("void ") ? name.substr(5) : name;
}

std::string without_namespaces(const std::string& name) {
  std::string rest;
  for (std::size_t i = 0; i < name.size(); ++i) {
    if (name.compare(i, 2, "::") == 0 && !rest.empty() && is_identifier(rest.back())) {
      while (!rest.empty() && is_identifier(rest.back())) rest.pop_back();
      ++i;
    } else {
      rest.push_back(name[i]);
    }
  }
  return rest;
}

// "f(int)::{lambda(long)#1}::operator()() const::{lambda()#2}" becomes "f::lambda".
std::string with_plain_lambdas(const std::string& name) {
  std::string rest;
  std::vector<std::size_t> open;  // Where the brackets that are still open began.
  for (std::size_t i = 0; i < name.size(); ++i) {
    rest.push_back(name[i]);
    if (name[i] == '(' || name[i] == '{') open.push_back(rest.size() - 1);
    if ((name[i] != ')' && name[i] != '}') || open.empty()) continue;
    const std::size_t start = open.back();
    open.pop_back();
    if (name.compare(i + 1, 8, " const::") == 0) i += 6;
    const bool is_lambda = rest.compare(start, 7, "{lambda") == 0;
    if (is_lambda || name.compare(i + 1, 2, "::") == 0) rest.resize(start);
    if (is_lambda) rest += kLambda;
  }
  return without(rest, std::string("::operator()::") + kLambda);
}

// Libraries call many a kernel just that, and tell them apart by namespace.
std::string telling_namespace(const std::string& name) {
  constexpr std::string_view kPlain = "::kernel";
  const std::string function = name.substr(0, name.find('<'));
  if (!function.ends_with(kPlain)) return "";
  return without_namespaces(function.substr(0, function.size() - kPlain.size())) + "::";
}

std::string with_templates_to_depth(const std::string& name, int deepest) {
  std::string rest;
  int depth = 0;
  for (const char c : name) {
    if (c == '>') --depth;
    if (depth <= deepest) rest.push_back(c);
    if (c == '<' && ++depth == deepest + 1) rest += "...";
  }
  return rest;
}

bool is_number(const std::string& type) {
  static const std::set<std::string> of_numbers = {
      "bool", "char", "short", "int", "long", "unsigned", "signed", "float", "double", "const",
      "volatile",
      // Classes that wrap one number.
      "__half", "__nv_bfloat16", "__nv_fp8_e4m3", "__nv_fp8_e5m2", "c10::Half", "c10::BFloat16",
      "cutlass::half_t", "cutlass::bfloat16_t"};
  std::istringstream words(type);
  return std::all_of(std::istream_iterator<std::string>(words), {},
                     [](const std::string& word) { return of_numbers.contains(word); });
}

}  // namespace

std::string instance_name(const std::string& demangled) {
  return without_return_type(
      without_parameters(without_abi_tags(without(demangled, "(anonymous namespace)::"))));
}

std::string shorten(const std::string& demangled) {
  std::string name = instance_name(demangled);
  // A lambda is known by the function that it is in.
  const std::string bare = telling_namespace(name) +
                           without_namespaces(replaced(with_plain_lambdas(name),
                                                       std::string("::") + kLambda, "'s lambda"));
  if (name.size() > kComfortableLength / 2) name = bare;
  // One level of arguments often tells a library's kernels apart, so it may run longer.
  if (name.size() > kComfortableLength) name = with_templates_to_depth(bare, 2);
  if (name.size() > kComfortableLength) name = with_templates_to_depth(bare, 1);
  if (name.size() > kLongest) name = with_templates_to_depth(bare, 0);
  return name.size() > kLongest ? name.substr(0, kLongest - 3) + "..." : name;
}

std::string bare_name(const std::string& name) {
  return without_namespaces(name.substr(0, name.find('<')));
}

std::string trimmed(const std::string& text) {
  const std::size_t start = text.find_first_not_of(' ');
  return start == std::string::npos ? ""
                                    : text.substr(start, text.find_last_not_of(' ') + 1 - start);
}

std::vector<std::string> split_at_commas(const std::string& text) {
  std::vector<std::string> parts(1);
  int depth = 0;
  for (const char c : text) {
    depth += c == '<' || c == '(' ? 1 : (c == '>' || c == ')') && depth > 0 ? -1 : 0;
    c == ',' && depth == 0 ? static_cast<void>(parts.emplace_back()) : parts.back().push_back(c);
  }
  std::ranges::transform(parts, parts.begin(), trimmed);
  return parts;
}

std::vector<std::string> parameter_types(const std::string& demangled) {
  const std::string list = demangled.substr(without_parameters(demangled).size());
  if (list.size() <= 2) return {};
  return split_at_commas(list.substr(1, list.size() - 2));
}

bool takes_only_numbers(const std::string& demangled, Pointers pointers) {
  return demangled.ends_with(')') &&
         std::ranges::all_of(parameter_types(demangled), [&](const std::string& type) {
           return is_number(without(type, "*")) &&
                  (pointers == Pointers::kAllowed || type.find('*') == std::string::npos);
         });
}

std::size_t pointers_to_structs(const std::string& demangled) {
  return std::ranges::count_if(parameter_types(demangled), [](const std::string& type) {
    const std::string pointee = without(type, "*");
    return type.ends_with('*') && !is_number(pointee) && pointee != "void" &&
           pointee != "void const";
  });
}

bool is_called(const std::string& name, const std::string& given) {
  const bool is_one_instance = given.find('<') != std::string::npos;
  const auto compact = [](const std::string& text) {
    return without(without_namespaces(text), " ");
  };
  return name == given || (is_one_instance ? compact(name) == compact(shorten(given))
                                           : bare_name(name) == bare_name(shorten(given)));
}

std::string program_name(const std::vector<std::string>& command) {
  if (command.empty()) return "";
  const auto script =
      std::ranges::find_if(command, [](const std::string& word) { return word.ends_with(".py"); });
  return base_name(script == command.end() ? command[0] : *script);
}

}  // namespace bwprobe
