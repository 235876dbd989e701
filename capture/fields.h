#pragma once

#include <tuple>

// Lists a struct's stored fields in file order. New fields go at the end: a reader gives the ones
// that an older file lacks their defaults.
#define BWPROBE_FIELDS(...)                       \
  auto fields() { return std::tie(__VA_ARGS__); } \
  [[nodiscard]] auto fields() const { return std::tie(__VA_ARGS__); }
