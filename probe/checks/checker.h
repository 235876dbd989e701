#pragma once

#include <memory>

#include "probe/checks/values.h"

namespace bwprobe::replay {

// Checks candidates against the saved kernel, by their accesses and by their values on several
// kinds of data.
class Checker {
 public:
  explicit Checker(const ReplayJob& job);

  // Call these two first, in this order. They throw LaunchFailure if the original fails.
  void study_saved_data(ReplayOutcome& outcome);
  void study_other_data(ReplayOutcome& outcome);

  // Throws InputError if it cannot be loaded or launched, and LaunchFailure.
  void check(const Candidate& candidate, Check& check) const;

 private:
  struct Buffer {
    SavedBuffer saved;
    std::optional<std::size_t> variable;  // Its region, if it is one.
    std::unique_ptr<probe::DeviceMemory> chunks;
    std::uint32_t chunk_count = 0;
    bool is_changed = false;  // By the original, on any data.
  };

  // The values of one type in one buffer.
  struct Group {
    std::uint32_t buffer;
    NumberType type;
    Survey survey;
    bool is_written = false;
    std::map<Data, Totals> totals;  // After the original.
  };

  struct Compared {
    std::vector<Difference> differences;
    Missteps in_gaps;
    std::uint64_t digest = 0;
  };

  void divide_into_chunks();
  void find_groups();
  // With no chunks for a variable that is not among the kernel's data.
  [[nodiscard]] Values values_of(std::uint32_t buffer, NumberType type, const Kernel& kernel) const;
  [[nodiscard]] bool is_constant(const Buffer& buffer) const;
  [[nodiscard]] bool is_kept(const Group& group) const;
  [[nodiscard]] Variation variation_of(const Group& group, Data data) const;
  void prepare(const Kernel& kernel, Data data) const;
  void launch(const Kernel& kernel, Data data) const;
  void run(const Kernel& kernel, Data data) const;
  [[nodiscard]] Traced trace(const Kernel& kernel) const;
  // Runs the original, and leaves its result in the copy. Gives whether it wrote a new number.
  bool measure_original(Data data);
  [[nodiscard]] Compared compare(const Kernel& kernel, Data data,
                                 bool takes_any_number = false) const;
  [[nodiscard]] Allowance allowance_for(const Group& group, Data data, double size) const;
  void compare_sum(const Group& group, const Values& values, bool takes_any_number,
                   Difference& difference) const;
  // Keeps the worst of several launches. An edit's first is traced.
  Traced check_on_saved_data(const Kernel& kernel, Check& check) const;
  void check_accesses(const Kernel& kernel, const Traced& traced, Check& check) const;

  const ReplayJob& job_;
  Stage stage_;
  Tracer tracer_;
  std::vector<Buffer> buffers_;
  Buffer gaps_;
  std::vector<Group> groups_;
  Traced original_;
  std::vector<Data> other_data_;  // On which the original gives the same results each time.
};

}  // namespace bwprobe::replay
