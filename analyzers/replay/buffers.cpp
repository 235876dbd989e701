#include "analyzers/replay/buffers.h"

#include <fmt/format.h>

#include <map>
#include <sstream>

#include "text/names.h"

namespace bwprobe {
namespace {

using TypedBy = SavedBuffer::TypedBy;

struct Declared {
  NumberType type = NumberType::kBits;
  TypedBy by = TypedBy::kNothing;
};

// Bytes, shorts and vectors often only carry values of another type.
Declared declared_as(const std::string& name) {
  using enum NumberType;
  static const std::map<std::string, NumberType> firm = {{"float", kF32},
                                                         {"double", kF64},
                                                         {"__half", kF16},
                                                         {"__half2", kF16},
                                                         {"c10::Half", kF16},
                                                         {"cutlass::half_t", kF16},
                                                         {"__nv_bfloat16", kBf16},
                                                         {"__nv_bfloat162", kBf16},
                                                         {"c10::BFloat16", kBf16},
                                                         {"cutlass::bfloat16_t", kBf16},
                                                         {"int", kI32},
                                                         {"unsigned int", kU32},
                                                         {"long", kI64},
                                                         {"long long", kI64},
                                                         {"unsigned long", kU64},
                                                         {"unsigned long long", kU64},
                                                         {"bool", kU8},
                                                         // Triton's.
                                                         {"f16", kF16},
                                                         {"bf16", kBf16},
                                                         {"f32", kF32},
                                                         {"f64", kF64},
                                                         {"i1", kU8},
                                                         {"i8", kI8},
                                                         {"i16", kI16},
                                                         {"i32", kI32},
                                                         {"i64", kI64}};
  static const std::map<std::string, NumberType> hints = {
      {"float2", kF32},     {"float3", kF32},  {"float4", kF32},        {"double2", kF64},
      {"double3", kF64},    {"double4", kF64}, {"char", kU8},           {"unsigned char", kU8},
      {"signed char", kI8}, {"short", kI16},   {"unsigned short", kU16}};
  if (const auto found = firm.find(name); found != firm.end())
    return {found->second, TypedBy::kSignature};
  if (const auto found = hints.find(name); found != hints.end())
    return {found->second, TypedBy::kHint};
  return {};
}

// One for each parameter, such as "float*" or "f32"; empty where it is not known.
std::vector<std::string> types_of_parameters(const SavedLaunch& launch) {
  std::vector<std::string> types = parameter_types(demangle(launch.kernel));
  if (types.size() != launch.parameters.size()) types.clear();
  for (std::string& type : types) {
    for (const std::string_view qualifier : {" const", " volatile", " restrict"}) {
      for (std::size_t at = 0; (at = type.find(qualifier)) != std::string::npos;)
        type.erase(at, qualifier.size());
    }
  }
  for (const std::string& parameter : launch.triton_parameters) {
    std::istringstream parts(parameter);
    std::string type;
    std::getline(std::getline(parts, type, ':'), type, ':');
    types.push_back(type.starts_with('*') ? type.substr(1) + '*' : type);
  }
  types.resize(launch.parameters.size());
  return types;
}

// Each word of the parameters that may be a pointer. The first to have a value keeps it.
std::map<std::uint64_t, SavedBuffer> pointers_of(const SavedLaunch& launch) {
  const std::vector<std::string> types = types_of_parameters(launch);
  std::map<std::uint64_t, SavedBuffer> pointers;
  for (std::size_t i = 0; i < launch.parameters.size(); ++i) {
    const std::string& parameter = launch.parameters[i];
    const Declared declared =
        types[i].ends_with('*') ? declared_as(types[i].substr(0, types[i].size() - 1)) : Declared{};
    for (std::size_t at = 0; at + 8 <= parameter.size(); at += 8) {
      std::uint64_t word = 0;
      std::memcpy(&word, &parameter[at], 8);
      pointers.insert(
          {word,
           {.id = parameter.size() == 8 ? std::to_string(i + 1) : fmt::format("{}+{}", i + 1, at),
            .origin = word,
            .type = declared.type,
            .typed_by = declared.by}});
    }
  }
  return pointers;
}

// The saved part of each allocation, with its gaps. Without allocations, a gap ends one.
std::vector<Region> saved_allocations(const SavedLaunch& launch) {
  std::vector<Region> all;
  auto allocation = launch.allocations.begin();
  for (const Region& region : launch.regions) {
    while (allocation != launch.allocations.end() && allocation->end() <= region.address)
      ++allocation;
    const bool is_known =
        allocation != launch.allocations.end() && allocation->address <= region.address;
    const std::uint64_t start =
        is_known && region.variable.empty() ? allocation->address : region.address;
    if (!all.empty() && all.back().variable.empty() && region.variable.empty() &&
        (is_known ? start < all.back().end() : start == all.back().end())) {
      all.back().size = region.end() - all.back().address;
    } else {
      const std::uint64_t own = all.empty() ? start : std::max(start, all.back().end());
      all.push_back({.address = own, .size = region.end() - own, .variable = region.variable});
    }
  }
  return all;
}

}  // namespace

std::vector<SavedBuffer> buffers_of(const SavedLaunch& launch) {
  const std::map<std::uint64_t, SavedBuffer> pointers = pointers_of(launch);
  std::vector<SavedBuffer> buffers;
  for (const Region& whole : saved_allocations(launch)) {
    auto pointer = pointers.lower_bound(whole.address);
    const auto end = pointers.lower_bound(whole.end());
    // What lies before the first pointer, such as a halo, belongs to it.
    SavedBuffer& first =
        buffers.emplace_back(pointer != end ? pointer++->second
                                            : SavedBuffer{.id = fmt::format("{:#x}", whole.address),
                                                          .origin = whole.address});
    first.extent = {whole.address, whole.size};
    if (!whole.variable.empty()) {
      first.id = demangle(whole.variable);
      first.origin = whole.address;
      continue;
    }
    for (; pointer != end; ++pointer) {
      buffers.back().extent.size = pointer->first - buffers.back().extent.address;
      buffers.emplace_back(pointer->second).extent = {pointer->first, whole.end() - pointer->first};
    }
  }
  return buffers;
}

std::vector<Scalar> float_parameters_of(const SavedLaunch& launch) {
  const std::vector<std::string> types = types_of_parameters(launch);
  std::vector<Scalar> scalars;
  for (std::uint32_t i = 0; i < types.size(); ++i) {
    const auto [type, by] = declared_as(types[i]);
    if ((type != NumberType::kF32 && type != NumberType::kF64) || by != TypedBy::kSignature ||
        launch.parameters[i].size() != bytes_of(type))
      continue;
    std::uint64_t bits = 0;
    std::memcpy(&bits, launch.parameters[i].data(), bytes_of(type));
    scalars.push_back({i, true, value_of(type, bits)});
  }
  return scalars;
}

std::vector<Scalar> other_scalars_of(const SavedLaunch& launch) {
  constexpr double kLeastToShow = 0.125;
  std::vector<Scalar> scalars = float_parameters_of(launch);
  std::erase_if(scalars, [](const Scalar& one) { return !std::isfinite(one.real); });
  // Below 1, so that an index which it scales stays in its array, and another for each.
  double factor = 0.75;
  for (Scalar& one : scalars) {
    one.real = std::copysign(std::max(std::abs(one.real), kLeastToShow), one.real) * factor;
    factor *= 0.9375;
  }
  return scalars;
}

std::string name_of(const SavedBuffer& buffer) {
  if (buffer.id.starts_with("0x")) return "the buffer at " + buffer.id;
  return std::isdigit(static_cast<unsigned char>(buffer.id[0])) != 0 ? "parameter " + buffer.id
                                                                     : buffer.id;
}

std::string describe_address(std::uint64_t address, const std::vector<SavedBuffer>& buffers) {
  constexpr std::uint64_t kFarthestPast = std::uint64_t{4} << 20;
  const auto next = std::ranges::upper_bound(
      buffers, address, {}, [](const SavedBuffer& one) { return one.extent.address; });
  const bool is_after_one =
      next != buffers.begin() && address < std::prev(next)->extent.end() + kFarthestPast;
  const bool is_before_one =
      next != buffers.end() && address + kFarthestPast > next->extent.address;
  if (!is_after_one && !is_before_one) return fmt::format("address {:#x}", address);
  const SavedBuffer& nearest =
      is_after_one && (!is_before_one || address < std::prev(next)->extent.end() ||
                       address - std::prev(next)->extent.end() <= next->extent.address - address)
          ? *std::prev(next)
          : *next;
  return fmt::format("byte {} of {}", static_cast<std::int64_t>(address - nearest.origin),
                     name_of(nearest));
}

}  // namespace bwprobe
