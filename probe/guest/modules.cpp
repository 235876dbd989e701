#include "probe/guest/modules.h"

#include <link.h>

#include <algorithm>
#include <array>
#include <string_view>

namespace bwprobe::guest {

bool Module::is_tooling() const {
  static constexpr std::array<std::string_view, 7> kPrefixes = {
      "libcuda.", "libcudart", "libcupti", "libnvidia-", "libnvperf", "libnvJitLink", "libbwprobe"};
  if (path == nullptr) return false;
  std::string_view name = path;
  name.remove_prefix(name.rfind('/') + 1);
  return std::ranges::any_of(kPrefixes, [&](std::string_view p) { return name.starts_with(p); });
}

// Not dladdr, which also searches the symbol table: that takes milliseconds in a large library.
Module module_of(std::uintptr_t address) {
  struct Search {
    std::uintptr_t address;
    Module found;
  } search{address, {}};
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t, void* argument) {
        auto& state = *static_cast<Search*>(argument);
        for (int i = 0; i < info->dlpi_phnum; ++i) {
          const auto& segment = info->dlpi_phdr[i];
          if (segment.p_type == PT_LOAD &&
              state.address - (info->dlpi_addr + segment.p_vaddr) < segment.p_memsz) {
            state.found = {info->dlpi_name, info->dlpi_addr};
            return 1;
          }
        }
        return 0;
      },
      &search);
  return search.found;
}

}  // namespace bwprobe::guest
