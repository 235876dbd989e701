#pragma once

#include <cupti.h>

#include "capture/timeline.h"
#include "probe/saving/graphs.h"
#include "probe/timeline/api_table.h"

namespace bwprobe::probe {

// Writes the process's journal from CUPTI's callbacks.
class Saver {
 public:
  // Null if the plan asks for none, or the budget cannot be had.
  static Saver* get();
  static void start();

  // The program's calls wait meanwhile.
  void enter_window();
  void leave_window(bool is_gpu_idle);

  // For every call with a callback: before it, and after it if it succeeded.
  void before_call(CUpti_CallbackId id, const CUpti_CallbackData& data);
  void after_call(CUpti_CallbackId id, const CUpti_CallbackData& data);
  // For a call that the timeline records, in this stream. False if it is work that was not saved.
  bool note(const Api& api, const CUpti_CallbackData& data, const Call& call, CUstream stream);

  JournalWriter writer;
  Keeper keeper;
  CodeNotes code{writer, keeper};
  GraphNotes graphs{writer, keeper, code};
  std::atomic<bool> has_timed_events = false;

 private:
  Saver(const std::string& journal, journal::Budget& budget, bool has_windows)
      : writer(journal, budget, has_windows), keeper(journal, writer, budget) {}

  bool note_launch(const CUpti_CallbackData& data, const journal::Origin& origin,
                   std::uint32_t site);
  bool note_transfers(Transfers transfers, const journal::Origin& origin, const Call& call,
                      CUstream stream);
};

}  // namespace bwprobe::probe
