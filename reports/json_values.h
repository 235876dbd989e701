#pragma once

#include <nlohmann/json.hpp>

#include "analyzers/diagnosis.h"

// The JSON report's objects, for every report that is written in JSON.

namespace bwprobe::reports {

using Json = nlohmann::ordered_json;

inline constexpr int kJsonSchema = 1;

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json to_json(const KernelRow& row, const Recording& recording);
Json to_json(const Finding& finding, const Recording& recording);
Json to_json(const std::vector<Gap>& gaps);
std::string serialize(const Json& json);

}  // namespace bwprobe::reports
