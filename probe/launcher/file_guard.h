#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "capture/capture.h"
#include "probe/launcher/child.h"

namespace bwprobe {

// Sees to it that later runs start from the files that the first one did, and leave them as it
// left them. probe/files/layout.h says how.
class FileGuard {
 public:
  // `directory` is private to this recording. Without `diverts`, changes are only named.
  FileGuard(std::filesystem::path library, std::filesystem::path directory, bool diverts);

  // Each readies `child` for a run, which end_run() follows.
  void begin_first_run(ChildOptions& child);
  void begin_later_run(ChildOptions& child);
  // For a later run that starts while another goes on. end_run() follows its give_turn().
  struct EarlyStore {
    std::filesystem::path folder;
    Descriptor hold;
  };
  EarlyStore begin_early_run(ChildOptions& child);
  void give_turn(EarlyStore early);

  // What a later run may have left behind. Nothing after the first.
  std::vector<Loss> end_run(View view);
  // Gives each process of the first run the time that it spent on our copies.
  void add_overheads(std::vector<Process>& processes) const;

 private:
  using Stamps = std::map<std::string, std::pair<std::int64_t, Time>>;  // Size and time, by path.

  std::filesystem::path make_store(const std::string& name, ChildOptions& child);
  std::filesystem::path make_later_store(ChildOptions& child);
  void begin_turn(std::filesystem::path store);
  void begin_later_turn(std::filesystem::path store);
  [[nodiscard]] Stamps stamps() const;
  [[nodiscard]] std::set<std::string> changed_since(const Stamps& before) const;

  std::filesystem::path library_;
  std::filesystem::path directory_;
  bool diverts_;
  int later_stores_ = 0;
  std::filesystem::path store_;  // Of the current run.
  std::vector<std::string> command_;
  Stamps before_;
  Time began_ = 0;                  // As the times of files are.
  bool has_unseen_changes_ = true;  // Files changed in the first run that the hooks did not see.
  std::set<std::string> not_kept_;
};

}  // namespace bwprobe
