#include "reports/links.h"

#include <fmt/format.h>

#include <cctype>
#include <filesystem>

namespace bwprobe::reports {
namespace {

std::optional<std::string> path_below(std::string directory, const std::string& file) {
  if (!directory.ends_with('/')) directory += '/';
  if (directory.size() == 1 || !file.starts_with(directory)) return std::nullopt;
  return file.substr(directory.size());
}

}  // namespace

std::string relative_path(const std::string& file, const Recording& recording) {
  return path_below(recording.directory, file).value_or(file);
}

std::string repository_path(const std::string& file, const Recording& recording) {
  return path_below(recording.repository, file).value_or(relative_path(file, recording));
}

std::string percent_encoded(std::string_view path) {
  std::string encoded;
  for (const char c : path) {
    const auto byte = static_cast<unsigned char>(c);
    const bool is_plain =
        std::isalnum(byte) != 0 || std::string_view("-._~/").find(c) != std::string_view::npos;
    encoded += is_plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return encoded;
}

std::optional<std::string> link_to(const Location& location, const Recording& recording,
                                   const std::string& link_base) {
  if (link_base.empty() || !location.has_line()) return std::nullopt;
  const auto path =
      std::filesystem::path(repository_path(location.file, recording)).lexically_normal();
  if (path.empty() || path.is_absolute() || *path.begin() == "..") return std::nullopt;
  return fmt::format("{}/{}#L{}", link_base, percent_encoded(path.string()), location.line);
}

}  // namespace bwprobe::reports
