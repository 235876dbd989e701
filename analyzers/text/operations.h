#pragma once

#include <string>

namespace bwprobe {

// What a framework's general kernel does, as its users call it: "mul", "silu", "cast". For any
// other kernel, its name without namespaces and template arguments. It only words reports.
std::string operation_name(const std::string& signature, bool is_of_a_library);

// "mul: elementwise_kernel", or the shortened name itself if that begins with its operation.
std::string name_with_operation(const std::string& name, const std::string& operation);

// Whether a user who types `given` means this kernel, by any name that a report shows for it.
bool is_called(const std::string& name, const std::string& operation, const std::string& given);

}  // namespace bwprobe
