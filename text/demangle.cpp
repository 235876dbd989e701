#include <string_view>

#include "text/names.h"

// What __cxa_demangle is built on, from libsupc++. It hands its text over piece by piece, so it can
// be stopped: a name of 300 bytes can stand for terabytes.
extern "C" int __gcclibcxx_demangle_callback(const char* name,
                                             void (*consume)(const char*, std::size_t, void*),
                                             void* context);

namespace bwprobe {
namespace {

constexpr std::size_t kLongestName = 8192;

struct TooLong {};

enum class Outcome : std::uint8_t { kWhole, kCut, kInvalid };

Outcome expand(const std::string& name, std::string& text) try {
  const auto append = [](const char* piece, std::size_t size, void* context) {
    if (static_cast<std::string*>(context)->append(piece, size).size() > kLongestName)
      throw TooLong();
  };
  return __gcclibcxx_demangle_callback(name.c_str(), append, &text) == 0 ? Outcome::kWhole
                                                                         : Outcome::kInvalid;
} catch (const TooLong&) {
  return Outcome::kCut;
}

// The demangler searches a parameter pack's pattern in silence, and cannot be stopped there. So the
// name is first tried with operators in place of the packs that parse alike, and only print.
bool has_modest_packs(const std::string& name) {
  std::string plain = name;
  for (std::size_t i = 0; i + 1 < plain.size(); ++i) {
    const std::string_view code = std::string_view(plain).substr(i, 2);
    if (code == "Dp" || code == "sp" || code == "sZ")
      plain.replace(i, 2, code == "Dp" ? "A_" : "ng");
  }
  if (plain == name) return true;
  // `sizeof...` does not print its packs at all. As types, these two parse alike; as an operator,
  // the second does not parse.
  for (std::size_t at = 0; (at = plain.find("sP", at)) != std::string::npos;) plain[at] = 'i';
  std::string ignored;
  return expand(plain, ignored) == Outcome::kWhole;
}

}  // namespace

std::string demangle(const std::string& name) {
  std::string text;
  if (!name.starts_with("_Z") || !has_modest_packs(name) || expand(name, text) == Outcome::kInvalid)
    text = name;
  return text.size() > kLongestName ? text.substr(0, kLongestName) + "..." : text;
}

}  // namespace bwprobe
