#pragma once

#include <elf.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "capture/samples.h"

// What can be read from a loaded module's ELF image.

namespace bwprobe::probe {

struct Section {
  std::string_view name;
  std::string_view bytes;
};

inline constexpr std::string_view kCodeSection = ".text.";  // Followed by the mangled name.

inline std::vector<Section> sections_of(std::string_view cubin) {
  Elf64_Ehdr header{};
  if (cubin.size() < sizeof header || !cubin.starts_with(ELFMAG)) return {};
  std::memcpy(&header, cubin.data(), sizeof header);
  if (header.e_shoff > cubin.size() || header.e_shstrndx >= header.e_shnum ||
      header.e_shnum * sizeof(Elf64_Shdr) > cubin.size() - header.e_shoff) {
    return {};
  }
  const auto entry = [&](std::size_t index) {
    Elf64_Shdr section{};
    std::memcpy(&section, cubin.data() + header.e_shoff + index * sizeof section, sizeof section);
    return section;
  };
  const auto bytes = [&](const Elf64_Shdr& section) {
    return section.sh_offset > cubin.size() ? std::string_view()
                                            : cubin.substr(section.sh_offset, section.sh_size);
  };
  const std::string_view names = bytes(entry(header.e_shstrndx));
  std::vector<Section> sections;
  for (std::size_t i = 0; i < header.e_shnum; ++i) {
    const std::string_view rest =
        names.substr(std::min<std::size_t>(entry(i).sh_name, names.size()));
    sections.push_back({rest.substr(0, rest.find('\0')), bytes(entry(i))});
  }
  return sections;
}

// Empty if there is no such section.
inline std::string_view section_of(std::string_view cubin, std::string_view name) {
  for (const Section& section : sections_of(cubin)) {
    if (section.name == name) return section.bytes;
  }
  return {};
}

struct Symbol {
  std::string_view name;
  bool is_kernel;
  bool is_data;
  bool is_managed;
  std::uint16_t section;
  std::uint64_t offset;  // In that.
};

inline std::vector<Symbol> symbols_of(std::string_view cubin) {
  constexpr unsigned kEntry = 0x10;
  constexpr unsigned kManaged = 0x4;
  const std::string_view names = section_of(cubin, ".strtab");
  const std::string_view table = section_of(cubin, ".symtab");
  std::vector<Symbol> symbols;
  Elf64_Sym entry{};
  for (std::size_t at = 0; at + sizeof entry <= table.size(); at += sizeof entry) {
    std::memcpy(&entry, table.data() + at, sizeof entry);
    const std::string_view rest = names.substr(std::min<std::size_t>(entry.st_name, names.size()));
    const bool is_code = ELF64_ST_TYPE(entry.st_info) == STT_FUNC;
    symbols.push_back({rest.substr(0, rest.find('\0')), is_code && (entry.st_other & kEntry) != 0,
                       !is_code && entry.st_size > 0, !is_code && (entry.st_other & kManaged) != 0,
                       entry.st_shndx, entry.st_value});
  }
  return symbols;
}

struct Relocation {
  std::uint64_t offset;  // In the section that it changes.
  std::uint64_t symbol;
  std::uint64_t addend;
};

inline std::vector<Relocation> relocations_of(std::string_view cubin, const std::string& section) {
  std::vector<Relocation> found;
  for (const auto& [prefix, size] :
       {std::pair(".rel", sizeof(Elf64_Rel)), std::pair(".rela", sizeof(Elf64_Rela))}) {
    const std::string_view table = section_of(cubin, prefix + section);
    for (std::size_t at = 0; at + size <= table.size(); at += size) {
      Elf64_Rela entry{};
      std::memcpy(&entry, table.data() + at, size);
      found.push_back(
          {entry.r_offset, ELF64_R_SYM(entry.r_info), static_cast<std::uint64_t>(entry.r_addend)});
    }
  }
  return found;
}

inline bool has_line_table(std::string_view cubin) {
  return !section_of(cubin, ".debug_line").empty();
}

// The functions of a cubin that was built with -G; none for any other. Only -G keeps a map of
// registers for the debugger: -lineinfo and `-G -dopt=on` do not.
inline std::vector<std::string_view> debug_functions(std::string_view cubin) {
  std::vector<std::string_view> functions;
  if (section_of(cubin, ".nv_debug_info_reg_sass").empty()) return functions;
  for (const Section& section : sections_of(cubin)) {
    if (section.name.starts_with(kCodeSection))
      functions.push_back(section.name.substr(kCodeSection.size()));
  }
  return functions;
}

// Who calls whom, as indices into the symbols.
struct CallGraph {
  using Lists = std::map<std::uint32_t, std::vector<std::uint32_t>>;

  explicit CallGraph(std::string_view cubin) {
    // Lists of pairs. A pair that starts with 0 begins the next list.
    const std::string_view graph = section_of(cubin, ".nv.callgraph");
    const std::array lists = {&direct, &pointed_to, &through_pointers};
    std::size_t list = 0;
    std::array<std::uint32_t, 2> pair{};
    for (std::size_t at = sizeof pair; at + sizeof pair <= graph.size(); at += sizeof pair) {
      std::memcpy(pair.data(), graph.data() + at, sizeof pair);
      if (pair[0] == 0 && ++list == lists.size()) break;
      if (pair[0] == 0) continue;
      if (lists.at(list) == &pointed_to) std::swap(pair[0], pair[1]);
      (*lists.at(list))[pair[0]].push_back(pair[1]);
    }
  }

  Lists direct;            // By the caller.
  Lists through_pointers;  // Prototypes, by the caller.
  Lists pointed_to;        // Functions, by their prototype.
};

// The functions that launch kernels from the GPU, themselves or through others that they call.
inline std::vector<std::string_view> parent_functions(std::string_view cubin) {
  const std::string_view names = section_of(cubin, ".strtab");
  const auto launches = [](std::string_view name) {
    return name.find("LaunchDevice") != std::string_view::npos && name.find("cuda") <= 2;
  };
  if (names.find("LaunchDevice") == std::string_view::npos) return {};
  const std::vector<Symbol> symbols = symbols_of(cubin);
  const auto name_of = [&](std::uint32_t index) {
    return index < symbols.size() ? symbols[index].name : std::string_view();
  };
  std::multimap<std::string_view, std::string_view> callers;
  for (const CallGraph graph(cubin); const auto& [caller, callees] : graph.direct) {
    for (const std::uint32_t callee : callees)
      callers.emplace(launches(name_of(callee)) ? "" : name_of(callee), name_of(caller));
  }
  std::vector<std::string_view> parents = {""};
  for (std::size_t i = 0; i < parents.size(); ++i) {
    while (const auto call = callers.extract(parents[i])) parents.push_back(call.mapped());
  }
  std::erase(parents, "");
  return parents;
}

}  // namespace bwprobe::probe
