#include "analyzers/rules/frameworks.h"

#include <sstream>

#include "capture/library_code.h"

namespace bwprobe::rules {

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
