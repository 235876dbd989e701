#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "capture/basics.h"

namespace bwprobe {

// The name as it is, if it is not a mangled one.
std::string demangle(const std::string& name);

// A demangled name without its return type and parameters and, if it is still long, without
// namespaces and the deepest template arguments.
std::string shorten(const std::string& demangled);

// A demangled name without its return type and parameters, as code would spell it.
std::string instance_name(const std::string& demangled);

// A shortened name without its namespaces and template arguments.
std::string bare_name(const std::string& name);

// Whether a user who types `given` means the kernel with this shortened name.
bool is_called(const std::string& name, const std::string& given);

// Without the spaces at its ends.
std::string trimmed(const std::string& text);

// Not within brackets, so that a part may be a template's instance. The parts are trimmed.
std::vector<std::string> split_at_commas(const std::string& text);

// Such as "float const*". Empty if the name was not mangled.
std::vector<std::string> parameter_types(const std::string& demangled);

enum class Pointers : std::uint8_t { kRefused, kAllowed };
// Whether the parameters are known, and are all numbers.
bool takes_only_numbers(const std::string& demangled, Pointers pointers);

// How many parameters point to a struct, such as a Particle or a float3.
std::size_t pointers_to_structs(const std::string& demangled);

inline std::string base_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

// "blur.cu:31"; empty without a line.
inline std::string short_place(const Location& at) {
  return at.has_line() ? base_name(at.file) + ':' + std::to_string(at.line) : "";
}

// That of its script, since an interpreter's says less.
std::string program_name(const std::vector<std::string>& command);

inline bool is_python(const Location& location) { return location.file.ends_with(".py"); }

inline std::string kernel_name(const std::string& mangled) { return shorten(demangle(mangled)); }

}  // namespace bwprobe
