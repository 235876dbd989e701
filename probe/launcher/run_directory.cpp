#include "probe/launcher/run_directory.h"

#include <fstream>

#include "capture/files.h"
#include "capture/record_reader.h"
#include "probe/journal/budget.h"
#include "probe/launcher/job.h"

namespace bwprobe {
namespace {

namespace fs = std::filesystem;

// The number after this word; 0 if there is none.
std::uint64_t figure_in(const fs::path& file, std::string_view name) {
  std::ifstream table(file);
  for (std::string word; !name.empty() && table >> word && word != name;) {
  }
  std::uint64_t figure = 0;
  table >> figure;
  return figure;
}

// Also within the limits of a container or of a scheduler's job.
std::uint64_t available_memory() {
  std::uint64_t least = figure_in("/proc/meminfo", "MemAvailable:") << 10;
  const auto apply_limits = [&](const std::string& root, fs::path group, const char* limit_file,
                                const char* in_use) {
    for (;; group = group.parent_path()) {
      const fs::path folder = root + group.string();
      if (const std::uint64_t limit = figure_in(folder / limit_file, ""))
        least = std::min(least, limit - std::min(limit, figure_in(folder / "memory.stat", in_use)));
      if (!group.has_relative_path()) return;
    }
  };
  std::ifstream groups("/proc/self/cgroup");
  for (std::string id, controllers, group; std::getline(groups, id, ':') &&
                                           std::getline(groups, controllers, ':') &&
                                           std::getline(groups, group);) {
    if (controllers.empty()) apply_limits("/sys/fs/cgroup", group, "memory.max", "anon");
    if (controllers == "memory")
      apply_limits("/sys/fs/cgroup/memory", group, "memory.limit_in_bytes", "total_rss");
  }
  return least;
}

// LD_PRELOAD splits at these.
bool can_be_preloaded(const fs::path& path) {
  return path.string().find_first_of(" :") == std::string::npos;
}

}  // namespace

std::uint64_t saving_budget(std::uint64_t available_memory, std::uint64_t free_disk,
                            unsigned sharers) {
  // Writing more, and loading it twice, would take longer than most programs do.
  constexpr std::uint64_t kMostBytes = std::uint64_t{16} << 30;
  return std::min(kMostBytes, std::min(available_memory / 4, free_disk / 2) / sharers);
}

RunDirectory::RunDirectory(Plan plan, const fs::path& guest_library)
    : directory_(std::in_place), path_(directory_->path()) {
  janitor_.emplace(
      Spawn{.command = {"/bin/sh", "-c",
                        R"(read -r nothing; mv -T "$0" "$0.gone"; rm -rf "$0" "$0.gone")", path()},
            .streams = {lifeline_.theirs.get(), -1, -1}});
  // A link would be gone before a job in the background starts its next program.
  plan.guest = can_be_preloaded(guest_library) ? guest_library : path() / guest_library.filename();
  if (!can_be_preloaded(plan.guest))
    throw RecordingError(
        "TMPDIR and bwprobe's own path both have a space or a colon, which LD_PRELOAD cannot take; "
        "set TMPDIR to another directory");
  if (plan.guest != guest_library) fs::create_symlink(guest_library, plan.guest);
  std::string encoded;
  encoding::put_record(encoded, plan);
  write_file(path() / kPlanFile, encoded);
  const journal::Budget budget{static_cast<std::int64_t>(
      saving_budget(available_memory(), fs::space(path()).available, ranks_on_this_host()))};
  write_file(path() / journal::kBudgetFile,
             {reinterpret_cast<const char*>(&budget), sizeof budget});
  SharedWindow window;
  if (plan.has_windows) window.phase = SharedWindow::Phase::kClosed;
  write_file(path() / kWindowFile, {reinterpret_cast<const char*>(&window), sizeof window});
  window_.emplace(path() / kWindowFile, probe::MappedFile::Access::kWrite);

  environment_ = {
      {kRunDirectoryVariable, path()},
      {"CUDA_INJECTION64_PATH", plan.guest},
      {"NVTX_INJECTION64_PATH", plan.guest},
      {"LD_PRELOAD", in_front_of("LD_PRELOAD", plan.guest)},
      // AddressSanitizer refuses to start behind a preloaded library unless told otherwise.
      {"ASAN_OPTIONS", in_front_of("ASAN_OPTIONS", "verify_asan_link_order=0")},
      // So that each line reaches us when it is printed.
      {"PYTHONUNBUFFERED", "1"}};
}

RunDirectory::RunDirectory(const fs::path& of_job) : path_(fs::absolute(of_job)) {
  window_.emplace(path() / kWindowFile, probe::MappedFile::Access::kWrite);
  std::error_code ignored;
  const std::optional<Plan> plan =
      window_->bytes().size() == sizeof(SharedWindow) && fs::exists(path() / kPlanFile, ignored)
          ? encoding::get_record<Plan>(read_file(path() / kPlanFile))
          : std::nullopt;
  if (!plan || !plan->has_windows) {
    throw InputError(
        fmt::format("--job {}: no job of yours waits there; give the folder that this version of "
                    "`bwprobe diagnose --wait` names, on the job's machine",
                    of_job.string()));
  }
}

void RunDirectory::remove_files(std::string_view prefix) const {
  std::error_code ignored;
  for (const fs::path& file : fs::directory_iterator(path(), ignored)) {
    if (file.filename().string().starts_with(prefix)) fs::remove(file, ignored);
  }
}

std::vector<pid_t> RunDirectory::gpu_processes() const {
  std::vector<pid_t> found;
  std::error_code gone;
  for (const fs::path& file : fs::directory_iterator(path(), gone)) {
    if (!file.filename().string().starts_with(kCudaProcessPrefix)) continue;
    // The id in the name may be another's by now, or be of another namespace.
    struct flock holder {};
    holder.l_type = F_WRLCK;
    if (fcntl(Descriptor(open(file.c_str(), O_RDWR | O_CLOEXEC)).get(), F_GETLK, &holder) == 0 &&
        holder.l_type != F_UNLCK && holder.l_pid > 0)
      found.push_back(holder.l_pid);
  }
  return found;
}

void RunDirectory::read_spools(Capture& capture) const {
  // Room for the output, the samples and the rest.
  std::uint64_t records = RecordReader::kMaxRecords / 100;
  std::vector<fs::path> files;
  for (const fs::path& file : fs::directory_iterator(path())) {
    if (!file.filename().string().starts_with(kSpoolPrefix)) continue;
    files.push_back(file);
    if (fs::path more = path() / (kWindowSpoolPrefix + file.filename().string()); fs::exists(more))
      files.push_back(std::move(more));
  }
  for (const fs::path& file : files) {
    RecordReader reader(capture);
    reader.count_as_read(records);
    try {
      read_pieces(file, [&](std::string_view piece) {
        reader.feed(piece);
        return !reader.saw_end_mark();
      });
    } catch (const encoding::LimitError&) {
      capture.losses.push_back(
          Loss::of_work("the program made more records than a capture holds, and only the "
                        "first 99 million were kept",
                        "stop it sooner with --timeout"));
      return;
    }
    records = reader.records();
  }
}

}  // namespace bwprobe
