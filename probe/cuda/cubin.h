#pragma once

#include <elf.h>

#include <cstring>
#include <string_view>
#include <vector>

namespace bwprobe::probe {

// The names of a cubin's ELF sections. Each function has one, `.text.<mangled name>`.
inline std::vector<std::string_view> section_names(std::string_view cubin) {
  Elf64_Ehdr header{};
  if (cubin.size() < sizeof header || !cubin.starts_with(ELFMAG)) return {};
  std::memcpy(&header, cubin.data(), sizeof header);
  if (header.e_shoff > cubin.size() || header.e_shstrndx >= header.e_shnum ||
      header.e_shnum * sizeof(Elf64_Shdr) > cubin.size() - header.e_shoff) {
    return {};
  }
  const auto section = [&](std::size_t index) {
    Elf64_Shdr entry{};
    std::memcpy(&entry, cubin.data() + header.e_shoff + index * sizeof entry, sizeof entry);
    return entry;
  };
  const Elf64_Shdr table = section(header.e_shstrndx);
  const std::string_view strings = cubin.substr(table.sh_offset, table.sh_size);
  std::vector<std::string_view> names;
  for (std::size_t i = 0; i < header.e_shnum; ++i) {
    const std::string_view rest = strings.substr(section(i).sh_name);
    names.push_back(rest.substr(0, rest.find('\0')));
  }
  return names;
}

// The functions of a cubin that was built with -G; none for any other. Only -G keeps a map of
// registers for the debugger: -lineinfo, Triton and `-G -dopt=on` do not.
inline std::vector<std::string_view> debug_functions(std::string_view cubin) {
  constexpr std::string_view kCode = ".text.";
  std::vector<std::string_view> functions;
  bool is_debug = false;
  for (const std::string_view name : section_names(cubin)) {
    is_debug = is_debug || name == ".nv_debug_info_reg_sass";
    if (name.starts_with(kCode)) functions.push_back(name.substr(kCode.size()));
  }
  if (!is_debug) functions.clear();
  return functions;
}

}  // namespace bwprobe::probe
