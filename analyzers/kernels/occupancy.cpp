#include "analyzers/kernels/occupancy.h"

#include <algorithm>

namespace bwprobe {
namespace {

// Registers go to a warp in units of 256, from one of four equal files.
constexpr std::uint64_t kRegisterUnit = 256;
constexpr std::uint64_t kRegisterFiles = 4;

// As the Toolkit's cuda_occupancy.h has it.
std::uint64_t shared_unit_of(const Device& device) { return device.compute_major < 8 ? 256 : 128; }

std::uint64_t round_up(std::uint64_t value, std::uint64_t unit) {
  return (value + unit - 1) / unit * unit;
}

}  // namespace

Occupancy::Occupancy(const KernelShape& shape, const Device& device)
    : warps_per_block(
          static_cast<std::uint32_t>(round_up(shape.block.count(), kWarpSize) / kWarpSize)),
      blocks_per_sm(std::max(device.threads_per_sm / kWarpSize / warps_per_block, 1U)) {
  const auto limit = [&](Limiter which, std::uint64_t blocks) {
    if (blocks >= blocks_per_sm) return;
    blocks_per_sm = std::max(static_cast<std::uint32_t>(blocks), 1U);
    limiter = which;
  };
  limit(Limiter::kBlockSize, device.blocks_per_sm);
  if (shape.registers > 0) {
    const std::uint64_t per_warp =
        round_up(std::uint64_t{shape.registers} * kWarpSize, kRegisterUnit);
    limit(Limiter::kRegisters,
          device.registers_per_sm / kRegisterFiles / per_warp * kRegisterFiles / warps_per_block);
  }
  if (shape.shared_bytes > 0) {
    limit(Limiter::kSharedMemory,
          device.shared_bytes_per_sm /
              round_up(std::uint64_t{shape.shared_bytes} + device.reserved_shared_bytes_per_block,
                       shared_unit_of(device)));
  }
  const auto blocks = static_cast<double>(shape.grid.count());
  theoretical = 1.0 * blocks_per_sm * warps_per_block * kWarpSize / device.threads_per_sm;
  waves = blocks / blocks_per_sm / device.sm_count;
  busy_sms = std::min<double>(blocks, device.sm_count);
}

}  // namespace bwprobe
