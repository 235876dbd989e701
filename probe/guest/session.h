#pragma once

#include <dlfcn.h>
#include <atomic>

#include <cstdint>

#include "capture/timeline.h"

// What the guest's own files share.

namespace bwprobe::guest {

// Whether this process is being recorded.
bool records_timeline();

// Changes when a forked child starts its own spool, whose sites are numbered afresh.
std::uint32_t spool_generation();

// Optional sites only add detail, and leave part of the table to the timers'.
enum class Need : std::uint8_t { kOptional, kRequired };

// Finds the site with this hash, or appends the one that `describe` gives.
std::uint32_t intern_site(std::uint64_t hash, Site (*describe)(const void*), const void* argument,
                          Need need = Need::kRequired);

// The definition that one of our hooks stands in front of.
template <class Function>
Function* next_definition(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

inline std::uint64_t mix(std::uint64_t hash, std::uint64_t value) {
  hash = (hash ^ value) * 0x9e3779b97f4a7c15;
  return hash ^ (hash >> 29);
}

// In this window.
std::atomic<std::uint64_t>& recorded_clock_reads();

}  // namespace bwprobe::guest
