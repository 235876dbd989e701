#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

#include "probe/files/marks.h"
#include "probe/files/path.h"

namespace bwprobe::files {

// This process's view of the store.
class Store {
 public:
  // Null if there is none, as when the run is over and the process has outlived it.
  static Store* get();

  [[nodiscard]] bool diverts() const { return diverts_; }
  [[nodiscard]] const char* library() const { return library_.c_str(); }
  [[nodiscard]] std::string_view folder() const { return folder_.view(); }
  [[nodiscard]] std::string_view tree() const { return tree_.view(); }
  // Also bwprobe's own files.
  [[nodiscard]] bool leaves_alone(std::string_view path) const;
  // What the program takes a path for that may lie in the tree.
  [[nodiscard]] std::string_view outside(std::string_view path) const;

  // Whether the run started before its turn, and has not waited for it yet.
  [[nodiscard]] bool is_early() const { return first_marks_ != nullptr; }
  void await_turn() const;

  // In an early run, waits for its turn if the first run has this mark.
  [[nodiscard]] bool has(Mark mark, std::string_view text) const;
  // Never waits.
  [[nodiscard]] bool may_have(Mark mark, std::string_view text) const;
  void add(Mark mark, std::string_view text) { marks_->add(mark, text); }
  [[nodiscard]] bool is_full() const { return marks_->is_full(); }
  // Counts bytes against what the run may spend on copies. False if they do not fit.
  bool spend(std::uint64_t bytes);

  void note(Note note, std::string_view text) const;

 private:
  bool open();

  Path library_;
  Path folder_;
  Path tree_;
  Marks* marks_ = nullptr;
  mutable std::atomic<const Marks*> first_marks_ = nullptr;
  bool diverts_ = false;
};

}  // namespace bwprobe::files
