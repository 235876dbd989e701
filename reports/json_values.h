#pragma once

#include <nlohmann/json.hpp>

#include "analyzers/compare/comparison.h"

// The JSON report's objects, for every report that is written in JSON.

namespace bwprobe::reports {

using Json = nlohmann::ordered_json;

inline constexpr int kJsonSchema = 1;

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

template <class Item, class Convert>
Json list_of(const std::vector<Item>& items, Convert convert) {
  Json list = Json::array();
  for (const Item& item : items) list.push_back(convert(item));
  return list;
}

inline double seconds(double nanoseconds) { return nanoseconds / 1e9; }

Json to_json(const Dim3& shape);
// Null without a line, as the contract has it; the function's name is given beside it.
Json to_json(const std::optional<Location>& location, const Recording& recording);
Json to_json(const KernelRow& row, const Recording& recording);
Json to_json(const Finding& finding, const Recording& recording);
Json to_json(const std::vector<Gap>& gaps);
Json to_json(const ReplayVerdict& replay, const Recording& recording);
std::string serialize(const Json& json);

}  // namespace bwprobe::reports
