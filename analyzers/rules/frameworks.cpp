#include "analyzers/rules/frameworks.h"

#include <map>
#include <sstream>

#include "analyzers/timeline/work.h"
#include "capture/library_code.h"

namespace bwprobe::rules {

Framework framework_of(const Process& process) {
  if (!runs_python(process)) return Framework::kNone;
  static const std::map<std::string, Framework> known = {
      {"PyTorch", Framework::kPyTorch}, {"JAX", Framework::kJax}, {"CuPy", Framework::kCuPy}};
  std::map<Framework, std::size_t> sites;
  const auto count = [&](const std::string& library) {
    if (const auto found = known.find(library); found != known.end()) ++sites[found->second];
  };
  for (const Site& site : process.sites) count(site.library);
  for (const Library& library : process.libraries) count(library.name);
  const auto most =
      std::ranges::max_element(sites, {}, [](const auto& entry) { return entry.second; });
  return most == sites.end() ? Framework::kOtherPython : most->first;
}

bool is_older(const Process& process, std::string_view library, int major, int minor) {
  const auto found = std::ranges::find(process.libraries, library, &Library::name);
  if (found == process.libraries.end()) return false;
  std::pair<int, int> version;
  char dot = 0;
  return std::istringstream(found->version) >> version.first >> dot >> version.second &&
         version < std::pair(major, minor);
}

bool lies_in(const Location& location, std::string_view package) {
  return path_in_package(location.file).value_or("").starts_with(package);
}

}  // namespace bwprobe::rules
