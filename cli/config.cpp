#include "cli/config.h"

#include <fmt/ranges.h>
#include <toml++/toml.h>

#include <filesystem>
#include <iterator>
#include <sstream>

#include "capture/error.h"
#include "capture/files.h"
#include "cli/gate.h"
#include "cli/spelling.h"

namespace bwprobe::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* kFileName = "bwprobe.toml";
constexpr std::size_t kMostBytes = 1 << 20;

std::vector<std::string> top_level_keys() {
  return {"collect", "fail-on", "ignore", "kill-after", "link-base", "source-root", "timeout"};
}

// Outside a repository, a file further up could be anybody's.
std::optional<fs::path> find_config() {
  std::error_code ignored;
  const fs::path here = fs::current_path(ignored);
  std::optional<fs::path> nearest;
  for (fs::path folder = here; folder.has_relative_path(); folder = folder.parent_path()) {
    if (!nearest && fs::exists(fs::symlink_status(folder / kFileName, ignored)))
      nearest = (folder / kFileName).lexically_relative(here);
    if (fs::exists(folder / ".git", ignored)) return nearest;
  }
  return fs::exists(fs::symlink_status(kFileName, ignored)) ? std::optional<fs::path>(kFileName)
                                                            : std::nullopt;
}

class Reader {
 public:
  explicit Reader(fs::path path) : path_(std::move(path)) {}

  [[nodiscard]] Config read() const {
    const toml::table file = parse();
    require_known_keys(file, top_level_keys());
    Config config{path_};
    for (const auto& [key, node] : file) {
      const std::string name(key.str());
      if (name != "ignore") {
        config.defaults.push_back({"--" + name, values_of(name, node), origin_of(node.source())});
      } else if (const toml::array* list = node.as_array()) {
        for (const toml::node& entry : *list) config.ignores.push_back(ignore_from(entry));
      } else {
        refuse(node.source(), kHowToIgnore);
      }
    }
    return config;
  }

 private:
  static constexpr const char* kHowToIgnore =
      "begin each ignore with [[ignore]], and give its id and its reason";

  [[nodiscard]] std::string origin_of(const toml::source_region& source) const {
    return fmt::format("{}:{}", path_.string(), source.begin.line);
  }

  [[noreturn]] void refuse(const toml::source_region& source, std::string_view why) const {
    throw InputError(fmt::format("{}: {}", origin_of(source), why));
  }

  [[nodiscard]] toml::table parse() const {
    std::string text;
    read_pieces(path_,
                [&](std::string_view piece) { return (text += piece).size() <= kMostBytes; });
    if (text.size() > kMostBytes)
      throw InputError(fmt::format("{} is larger than 1 MiB", path_.string()));
    try {
      return toml::parse(text);
    } catch (const toml::parse_error& error) {
      refuse(error.source(), fmt::format("this is not TOML in UTF-8: {}", error.description()));
    }
  }

  void require_known_keys(const toml::table& table, const std::vector<std::string>& known) const {
    for (const auto& [key, node] : table) {
      if (std::ranges::count(known, key.str()) > 0) continue;
      if (std::ranges::count(top_level_keys(), key.str()) > 0)
        refuse(key.source(), fmt::format("{} must come before the first [[ignore]]", key.str()));
      const std::optional<std::string> meant = likely_meant(std::string(key.str()), known);
      refuse(key.source(),
             fmt::format("unknown key {}; {}", key.str(),
                         meant ? fmt::format("did you mean {}?", *meant)
                               : fmt::format("here, the keys are {}", fmt::join(known, ", "))));
    }
  }

  [[nodiscard]] std::string text_of(std::string_view key, const toml::node& node) const {
    const std::string text = node.value_exact<std::string>().value_or("");
    if (text.find_first_not_of(" \t\n") == std::string::npos)
      refuse(node.source(), fmt::format("{} takes some text in quotes", key));
    return node.as_string()->get();
  }

  [[nodiscard]] std::vector<std::string> values_of(const std::string& key,
                                                   const toml::node& node) const {
    if ((key == "timeout" || key == "kill-after") && node.is_number())
      return {fmt::format("{}", node.value_or(0.0))};
    if (key == "source-root") return {path_.parent_path() / text_of(key, node)};
    if (key != "collect" || !node.is_array()) return {text_of(key, node)};
    std::vector<std::string> views = {"timeline"};
    for (const toml::node& view : *node.as_array()) views.push_back(text_of(key, view));
    return views;
  }

  [[nodiscard]] Accepted ignore_from(const toml::node& node) const {
    if (!node.is_table()) refuse(node.source(), kHowToIgnore);
    const toml::table& entry = *node.as_table();
    require_known_keys(entry, {"id", "kernel", "reason"});
    const auto text = [&](const char* key) {
      return entry.contains(key) ? text_of(key, *entry.get(key)) : "";
    };
    Accepted accepted{text("id"), text("kernel"), text("reason"), origin_of(node.source())};
    // A reason may be a string of several lines.
    std::istringstream words(accepted.reason);
    accepted.reason = fmt::format(
        "{}",
        fmt::join(std::vector<std::string>(std::istream_iterator<std::string>(words), {}), " "));
    if (accepted.id.empty() || accepted.reason.empty())
      refuse(node.source(),
             fmt::format("this ignore has no {}", accepted.id.empty() ? "id" : "reason"));
    try {
      require_finding_id(accepted.id);
    } catch (const InputError& error) {
      refuse(entry.get("id")->source(), error.what());
    }
    return accepted;
  }

  fs::path path_;
};

}  // namespace

Config read_config(const Options& options) {
  if (options.no_config) return {};
  const std::optional<fs::path> path = options.config.empty() ? find_config() : options.config;
  return path ? Reader(*path).read() : Config{};
}

}  // namespace bwprobe::cli
