#pragma once

#include <string>

namespace bwprobe {

// The name as it is, if it is not a mangled one.
std::string demangle(const std::string& name);

// A demangled name without its return type and parameters and, if it is still long, without
// namespaces and the deepest template arguments.
std::string shorten(const std::string& demangled);

inline std::string kernel_name(const std::string& mangled) { return shorten(demangle(mangled)); }

}  // namespace bwprobe
