#pragma once

#include <set>

#include "probe/cuda/cubin.h"

// The compiler puts a kernel's subroutines behind it. Functions that were compiled apart, as with
// -rdc, are given such places here, so that an offset from the kernel's start names any
// instruction.

namespace bwprobe::probe {

struct LinkedFunction {
  std::string name;
  std::uint64_t offset;
  std::string_view code;

  [[nodiscard]] std::uint64_t end() const { return offset + code.size(); }
};

inline std::string_view code_of(std::string_view cubin, std::string_view function) {
  const std::string_view code = section_of(cubin, std::string(kCodeSection).append(function));
  return code.substr(0, code.size() - code.size() % kOpBytes);
}

// The kernel, and then the functions that it may come to, as far as an outline has room.
inline std::vector<LinkedFunction> linked_functions(std::string_view cubin,
                                                    std::string_view kernel) {
  constexpr std::size_t kMostFunctions = 128;
  std::vector<LinkedFunction> functions = {{std::string(kernel), 0, code_of(cubin, kernel)}};
  CallGraph graph(cubin);
  if (graph.direct.empty() && graph.pointed_to.empty()) return functions;
  const std::vector<Symbol> symbols = symbols_of(cubin);
  std::vector reached = {static_cast<std::uint32_t>(
      std::ranges::find(symbols, kernel, &Symbol::name) - symbols.begin())};
  std::set seen = {reached[0]};
  const auto reach = [&](std::uint32_t symbol) {
    if (symbol >= symbols.size() || seen.size() > kMostFunctions || !seen.insert(symbol).second)
      return;
    const std::string_view code = code_of(cubin, symbols[symbol].name);
    if (code.empty() || functions.back().end() + code.size() > kMostOps * kOpBytes) return;
    functions.push_back({std::string(symbols[symbol].name), functions.back().end(), code});
    reached.push_back(symbol);
  };
  for (std::size_t next = 0; next < reached.size(); ++next) {
    const std::uint32_t caller = reached[next];
    std::ranges::for_each(graph.direct[caller], reach);
    for (const std::uint32_t prototype : graph.through_pointers[caller])
      std::ranges::for_each(graph.pointed_to[prototype], reach);
  }
  return functions;
}

// For each instruction that names one of these functions, the offset of that.
inline std::map<std::uint64_t, std::uint64_t> references_in(
    std::string_view cubin, const std::vector<LinkedFunction>& functions) {
  std::map<std::uint64_t, std::uint64_t> references;
  if (functions.size() == 1) return references;
  const std::vector<Symbol> symbols = symbols_of(cubin);
  for (const LinkedFunction& function : functions) {
    for (const Relocation& one : relocations_of(cubin, std::string(kCodeSection) + function.name)) {
      if (one.symbol >= symbols.size()) continue;
      const auto named =
          std::ranges::find(functions, symbols[one.symbol].name, &LinkedFunction::name);
      if (named != functions.end()) references[function.offset + one.offset] = named->offset;
    }
  }
  return references;
}

}  // namespace bwprobe::probe
