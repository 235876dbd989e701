#include "probe/launcher/view_run.h"

#include "capture/files.h"
#include "capture/record_reader.h"

namespace bwprobe {
namespace {

namespace fs = std::filesystem;

enum class Claim : std::uint8_t { kNone, kBegun, kFinished };

Claim state_of(const fs::path& directory, std::size_t target) {
  std::error_code missing;
  const std::uintmax_t size = fs::file_size(directory / claim_file(target), missing);
  return missing ? Claim::kNone : size == 0 ? Claim::kBegun : Claim::kFinished;
}

void read_spools(const fs::path& directory, Capture& capture) {
  for (const fs::directory_entry& entry : fs::directory_iterator(directory)) {
    if (!entry.path().filename().string().starts_with(kSpoolPrefix)) continue;
    RecordReader reader(capture);
    read_pieces(entry.path(), [&](std::string_view piece) {
      reader.feed(piece);
      return !reader.saw_end_mark();
    });
  }
}

}  // namespace

ViewRun run_view(const Plan& plan, bool stop_when_sampled, const fs::path& guest_library,
                 const fs::path& directory, ChildOptions child, Capture& capture) {
  // LD_PRELOAD cannot name a path with a space or a colon. Ours may have one, so it gets a link.
  if (directory.string().find_first_of(" :") != std::string::npos)
    throw RecordingError(
        "TMPDIR has a space or a colon, which LD_PRELOAD cannot take; set it to another directory");
  fs::create_directory(directory);
  std::string encoded;
  encoding::put_record(encoded, plan);
  write_file(directory / kPlanFile, encoded);
  const fs::path guest = directory / guest_library.filename();
  fs::create_symlink(guest_library, guest);

  child.environment[kRunDirectoryVariable] = directory;
  child.environment["CUDA_INJECTION64_PATH"] = guest;
  if (plan.view != View::kAddresses) child.preloads.push_back(guest);
  if (plan.view == View::kTimeline) {
    child.environment["NVTX_INJECTION64_PATH"] = guest;
    // So that each line reaches us when it is printed.
    child.environment["PYTHONUNBUFFERED"] = "1";
  }
  if (stop_when_sampled) {
    child.is_done = [&, next = std::size_t{0}]() mutable {
      while (next < plan.claims() && state_of(directory, next) == Claim::kFinished) ++next;
      return next == plan.claims();
    };
    // A launcher such as mpirun has its own files to remove.
    if (plan.has_many_processes) child.signal_when_done = SIGTERM;
  }
  ViewRun result{run_child(child)};
  for (std::size_t i = 0; i < plan.targets.size(); ++i) {
    if (state_of(directory, i) == Claim::kBegun) result.unfinished.push_back(plan.targets[i]);
  }
  read_spools(directory, capture);
  fs::remove_all(directory);
  return result;
}

}  // namespace bwprobe
