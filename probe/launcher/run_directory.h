#pragma once

#include "capture/capture.h"
#include "probe/launcher/descriptor.h"
#include "probe/launcher/spawn.h"
#include "probe/launcher/temp_directory.h"
#include "probe/mapped_file.h"
#include "probe/plan.h"
#include "probe/window.h"

namespace bwprobe {

// The bytes that saving may take: of the host's memory, where the files are cached, and of the
// disk. `sharers` is the number of recordings on this host that start together.
std::uint64_t saving_budget(std::uint64_t available_memory, std::uint64_t free_disk,
                            unsigned sharers);

// The private directory through which the guest gets its plan and gives its records.
class RunDirectory {
 public:
  // A new one. It holds the user's data, so it is removed even if we are killed.
  RunDirectory(Plan plan, const std::filesystem::path& guest_library);
  // That of a job which another bwprobe runs, and which waits to be asked for windows. Throws
  // InputError if there is none.
  explicit RunDirectory(const std::filesystem::path& of_job);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] SharedWindow& window() const { return *window_->as<SharedWindow>(); }
  // That puts the guest into a program.
  [[nodiscard]] const Environment& environment() const { return environment_; }
  // Those that have started CUDA and still run.
  [[nodiscard]] std::vector<pid_t> gpu_processes() const;
  // Adds what the processes recorded, as far as a capture can hold it.
  void read_spools(Capture& capture) const;
  void remove_files(std::string_view prefix) const;

 private:
  Pipe lifeline_{Pipe::Direction::kToChild};
  std::optional<Helper> janitor_;  // It goes after the directory.
  std::optional<TempDirectory> directory_;
  std::filesystem::path path_;
  std::optional<probe::MappedFile> window_;
  Environment environment_;
};

}  // namespace bwprobe
