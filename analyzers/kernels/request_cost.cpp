#include "analyzers/kernels/request_cost.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace bwprobe {
namespace {

constexpr std::uint64_t kBanks = 32;
constexpr std::uint64_t kBankBytes = 4;
// So few addresses are scalars that the warp shares, or a lone lane's result: no layout of the
// data would put them in fewer sectors.
constexpr std::size_t kScalarAddresses = 4;

void sort_unique(std::vector<std::uint64_t>& values) {
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

}  // namespace

GlobalCost global_cost(const Request& request, std::uint32_t width) {
  std::vector<std::uint64_t> addresses = request.addresses();
  sort_unique(addresses);
  GlobalCost cost{.bytes = static_cast<double>(addresses.size() * width)};
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    // Accesses are aligned to their width, so none straddles two sectors.
    if (i == 0 || addresses[i] / kSectorBytes != addresses[i - 1] / kSectorBytes) ++cost.sectors;
    if (i == 0 || addresses[i] != addresses[i - 1] + width) ++cost.runs;
  }
  if (addresses.size() > kScalarAddresses) {
    cost.wasted_sectors = std::max(cost.sectors - std::ceil(cost.bytes / kSectorBytes), 0.0);
  }
  return cost;
}

SharedCost shared_cost(const Request& request, std::uint32_t width) {
  // Wide accesses are served half a warp or a quarter at a time, and only conflict within that.
  const auto lanes_at_once =
      static_cast<std::uint32_t>(kBanks * kBankBytes / std::max<std::uint64_t>(width, kBankBytes));
  const std::vector<std::uint64_t> addresses = request.addresses();
  auto address = addresses.begin();
  SharedCost cost;
  for (std::uint32_t first = 0; first < kWarpSize; first += lanes_at_once) {
    std::vector<std::uint64_t> words;
    for (std::uint32_t lane = first; lane < std::min(first + lanes_at_once, kWarpSize); ++lane) {
      if ((request.lanes >> lane & 1) != 0) words.push_back(*address++ / kBankBytes);
    }
    if (words.empty()) continue;
    sort_unique(words);
    std::array<int, kBanks> depth{};
    for (const std::uint64_t word : words) ++depth[word % kBanks];
    cost.wavefronts += std::ranges::max(depth);
    cost.conflicts += std::ranges::max(depth) - 1;
  }
  return cost;
}

}  // namespace bwprobe
