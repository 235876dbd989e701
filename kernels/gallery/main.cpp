#include <fmt/core.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/gallery/families.h"
#include "kernels/gallery/harness/error.h"
#include "kernels/gallery/harness/range.h"

namespace bwprobe::gallery {
namespace {

// As for bwprobe itself, which becomes this program with --run-only.
constexpr int kExitFailed = 3;
constexpr int kExitBadUsage = 2;

constexpr std::uint32_t kFamilyColour = 0xff546e7a;
constexpr std::uint32_t kBrokenColour = 0xffe53935;
constexpr std::uint32_t kCorrectColour = 0xff43a047;

constexpr std::string_view kUsage = R"(usage: bwprobe-gallery [--list] [SELECTOR...]

Runs broken and fixed CUDA kernels, each in its own NVTX range, and checks their results.
A selector is FAMILY, FAMILY/VARIANT or FAMILY/VARIANT:SIZE. With none, everything runs.

  --list  print each run, its expected finding, whether it is a final fix, and what it does
)";

// One variant at one size.
struct Entry {
  std::string_view family;
  Variant variant;
  Size size;

  std::string name() const {
    return fmt::format("{}:{}", variant.name, size == Size::kOriginal ? "original" : "large");
  }
  std::string label() const { return fmt::format("{}/{}", family, name()); }

  bool matches(std::string_view selector) const {
    return selector == family || selector == fmt::format("{}/{}", family, variant.name) ||
           selector == label();
  }
};

std::vector<Entry> all_entries() {
  std::vector<Entry> entries;
  for (const Family& family : all_families()) {
    for (const Variant& variant : family.variants) {
      for (const Size size : variant.sizes.empty() ? family.sizes : variant.sizes) {
        entries.push_back({family.name, variant, size});
      }
    }
  }
  return entries;
}

void list(const std::vector<Entry>& entries) {
  for (const Entry& entry : entries) {
    const Expectation& expected = entry.variant.expectation;
    fmt::print("{}\t{}\t{}\t{}\n", entry.label(), expected.finding.empty() ? "-" : expected.finding,
               expected.is_final_fix ? "final" : "-", entry.variant.description);
  }
}

int execute(const std::vector<Entry>& entries) {
  // This creates the context, whose cost belongs to no variant.
  if (const cudaError_t status = cudaSetDevice(0); status != cudaSuccess) {
    fmt::print(stderr, "bwprobe-gallery: no usable GPU: {}\n", cudaGetErrorString(status));
    return kExitFailed;
  }

  std::string_view open_family;
  std::optional<Range> family_range;
  for (const Entry& entry : entries) {
    if (entry.family != open_family) {
      open_family = entry.family;
      family_range.emplace(std::string(open_family), kFamilyColour);
    }
    const bool is_correct = entry.variant.expectation.finding.empty();
    const Range range(entry.name(), is_correct ? kCorrectColour : kBrokenColour);
    try {
      entry.variant.execute({entry.label(), entry.size});
      check(cudaGetLastError());  // Destructors cannot throw, so their errors surface here.
    } catch (const std::exception& error) {
      fmt::print(stderr, "bwprobe-gallery: {}: {}\n", entry.label(), error.what());
      return kExitFailed;
    }
  }
  return 0;
}

int run_command(std::vector<std::string_view> arguments) {
  if (std::erase(arguments, "--help") + std::erase(arguments, "-h") > 0) {
    fmt::print("{}", kUsage);
    return 0;
  }
  const bool list_only = std::erase(arguments, "--list") > 0;
  const std::vector<std::string_view>& selectors = arguments;

  std::vector<Entry> entries = all_entries();
  for (const std::string_view selector : selectors) {
    if (std::ranges::none_of(entries,
                             [&](const Entry& entry) { return entry.matches(selector); })) {
      fmt::print(stderr, "the gallery has no {}; see bwprobe gallery --list\n", selector);
      return kExitBadUsage;
    }
  }
  if (!selectors.empty()) {
    std::erase_if(entries, [&](const Entry& entry) {
      return std::ranges::none_of(selectors,
                                  [&](auto selector) { return entry.matches(selector); });
    });
  }

  if (!list_only) return execute(entries);
  list(entries);
  return 0;
}

}  // namespace
}  // namespace bwprobe::gallery

int main(int argc, char** argv) try {
  return bwprobe::gallery::run_command({argv + 1, argv + argc});
} catch (const std::exception& error) {
  std::fprintf(stderr, "bwprobe-gallery: %s\n", error.what());
  return bwprobe::gallery::kExitFailed;
}
