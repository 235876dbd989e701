#pragma once

#include <string>

namespace bwprobe {

// What a framework's general kernel does, as its users call it: "mul", "silu", "cast". For any
// other kernel, its name without namespaces and template arguments. It only words reports.
std::string operation_name(const std::string& signature, bool is_of_a_library);

}  // namespace bwprobe
