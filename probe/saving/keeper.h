#pragma once

#include <unordered_map>

#include "probe/saving/gpu_copies.h"
#include "probe/saving/host_values.h"
#include "probe/saving/memory_table.h"
#include "probe/saving/time_allowance.h"
#include "probe/saving/writer.h"

namespace bwprobe::probe {

// Keeps the data that enters the GPU from outside. All else a replay computes again.
//
// An input is best kept as it arrives, since the program may then destroy it. Where that would
// disturb a timer, an earlier input of its kind stands in, or what its destination holds is saved
// when that is freed or the program ends.
class Keeper {
 public:
  Keeper(const std::string& journal, JournalWriter& writer, journal::Budget& budget)
      : writer_(writer), budget_(budget), files_(journal) {}

  MemoryTable& memory() { return memory_; }
  HostValues& host_values() { return host_values_; }
  // Just before the record of the launch with these parameters.
  void note_host_values(std::string_view parameters);
  // `kernel` outlives this. Only a kernel's first launches need give their parameters.
  void note_launch(std::string_view kernel, std::string_view parameters);
  void note_allocation(const journal::Allocation& allocation, std::uint32_t site);
  // For a copy that has just been queued on this stream, or made. Fills in its data, if it needs
  // any.
  void note_copy(journal::Copy& copy, std::uint32_t site, CUstream stream, bool is_blocking);
  // Gives its file, which may be missing.
  std::uint32_t keep_code(std::string_view cubin);

  // These are for just before the program's call. A free is stream-ordered if it has a stream.
  void before_free(std::uint64_t address, std::uint64_t size, std::optional<CUstream> stream);
  void before_allocation(std::uint64_t size);
  void forget(CUcontext context);

  // What we would give back on the current GPU if the program asked for it.
  [[nodiscard]] std::uint64_t held_bytes_here() { return copies_.held_bytes_here(); }
  // Call often, for the sake of other processes.
  void release_if_in_the_way();
  void release();
  [[nodiscard]] bool has_more_to_save() const {
    return launches_ > 0 && (held_bytes() > 0 || memory_.has_unsaved());
  }
  // The GPU is idle.
  void save_the_rest();
  // For a window's start: the program's allocations, and what the smaller ones hold.
  void save_what_is_there();
  // Nothing more is saved until the next.
  void stop() { launches_ = 0; }
  // Removes all the data but the code.
  void discard_window();
  [[nodiscard]] std::uint64_t progress() const { return files_.progress(); }

 private:
  struct Kind {
    std::uint32_t id = 0;
    std::uint64_t launches_before = 0;  // Its latest input.
    bool is_in_loop = false;            // Kernels ran between two of its inputs.
    std::uint32_t kept = 0;
  };

  [[nodiscard]] std::uint64_t held_bytes() const { return copies_.held_bytes(); }
  Kind note_input(std::uint32_t site, const journal::Copy& input);
  Kind kind_with(std::uint32_t id, std::uint32_t more_kept = 0);
  [[nodiscard]] journal::Allocation allocation_at(const journal::Place& place) const;
  bool keep_in_journal(journal::Copy& input, const Kind& kind, bool is_for_variable);
  bool keep_in_file(journal::Copy& input, bool is_from_host, bool cannot_wait, CUstream stream,
                    bool is_blocking);
  void defer_contents(const journal::Allocation& allocation, std::uint32_t site);
  bool take_from_budget(std::uint64_t size, bool is_early);
  bool permits(Time cost);
  bool may_hold(std::uint64_t size);
  // Gives its file; 0 if it is past the budget.
  std::uint32_t begin_saving(const Unsaved& stretch);
  DataToWrite reader_of(std::uint32_t number, const Unsaved& stretch);

  JournalWriter& writer_;
  journal::Budget& budget_;
  DataFiles files_;
  GpuCopies copies_{files_};
  MemoryTable memory_;
  HostValues host_values_;
  TimeAllowance allowance_;
  std::atomic<std::uint64_t> launches_ = 0;
  std::atomic<std::uint64_t> bytes_in_journal_ = 0;
  std::atomic<std::uint64_t> allocated_since_look_ = 0;
  std::atomic<std::uint64_t> bytes_of_window_ = 0;
  std::mutex kinds_mutex_;
  std::unordered_map<std::uint64_t, std::uint32_t> kind_ids_;
  std::vector<Kind> kinds_{1};  // By their ids.
  std::unordered_map<std::uint32_t, int> inputs_from_site_;
};

}  // namespace bwprobe::probe
