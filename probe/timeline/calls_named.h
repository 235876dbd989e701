#pragma once

#include <cupti.h>

#include <algorithm>
#include <initializer_list>
#include <string_view>
#include <vector>

namespace bwprobe::probe {

// The driver's calls whose names start with one of these, in all their versions and forms. It also
// finds those that are newer than our headers.
inline std::vector<CUpti_CallbackId> calls_named(std::initializer_list<std::string_view> prefixes) {
  constexpr CUpti_CallbackId kMostCalls = 2048;
  std::vector<CUpti_CallbackId> ids;
  const char* name = nullptr;
  for (CUpti_CallbackId id = 1; id < kMostCalls; ++id) {
    if (cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) != CUPTI_SUCCESS ||
        name == nullptr)
      continue;
    const std::string_view text = name;
    if (std::ranges::any_of(prefixes, [&](std::string_view p) { return text.starts_with(p); }))
      ids.push_back(id);
  }
  return ids;
}

}  // namespace bwprobe::probe
