#include "probe/edits/entry.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "capture/error.h"
#include "text/names.h"

namespace bwprobe {

std::string choose_entry(const std::vector<std::string>& kernels, const std::string& saved,
                         const std::string& entry, const std::string& label) {
  constexpr std::size_t kMostListed = 8;
  const std::string wanted = entry.empty() ? kernel_name(saved) : entry;
  const std::string in_full = demangle(entry.empty() ? saved : entry);
  std::vector<std::string> found;
  const auto look_for = [&](auto matches) {
    if (found.empty()) std::ranges::copy_if(kernels, std::back_inserter(found), matches);
  };
  // Not by the mangled name, which in an anonymous namespace depends on the file.
  look_for([&](const std::string& one) { return demangle(one) == in_full; });
  look_for([&](const std::string& one) { return is_called(kernel_name(one), wanted); });
  if (entry.empty()) {
    look_for(
        [&](const std::string& one) { return is_called(kernel_name(one), bare_name(wanted)); });
    look_for([&](const std::string&) { return kernels.size() == 1; });
  }
  if (found.size() == 1) return found[0];
  if (kernels.empty()) {
    throw InputError(fmt::format(
        "{} has no kernel; a template must be launched or instantiated in the file", label));
  }

  std::vector<std::string> names;
  for (const std::string& one : found.empty() ? kernels : found) {
    if (names.size() < kMostListed)
      names.push_back(found.empty() ? kernel_name(one) : demangle(one));
  }
  std::ranges::sort(names);
  throw InputError(fmt::format("{} has {} named {}; pick one with --entry, such as {}", label,
                               found.empty() ? "no kernel" : "several kernels", wanted,
                               fmt::join(names, " or ")));
}

}  // namespace bwprobe
