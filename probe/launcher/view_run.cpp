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

void write_plan(const Plan& plan, const fs::path& directory) {
  std::string encoded;
  encoding::put_record(encoded, plan);
  write_file(directory / kPlanFile, encoded);
}

void inject(const Plan& plan, const fs::path& guest_library, const fs::path& directory,
            ChildOptions& child) {
  // LD_PRELOAD cannot name a path with a space or a colon. Ours may have one, so it gets a link.
  if (directory.string().find_first_of(" :") != std::string::npos)
    throw RecordingError(
        "TMPDIR has a space or a colon, which LD_PRELOAD cannot take; set it to another directory");
  fs::create_directory(directory);
  write_plan(plan, directory);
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
}

void end_at_last_sample(const Plan& plan, const fs::path& directory, ChildOptions& child) {
  child.is_done = [&, next = std::size_t{0}]() mutable {
    while (next < plan.claims() && state_of(directory, next) == Claim::kFinished) ++next;
    return next == plan.claims();
  };
  // A launcher such as mpirun has its own files to remove.
  if (plan.has_many_processes) child.signal_when_done = SIGTERM;
}

ViewRun collect(const Plan& plan, const fs::path& directory, const ChildResult& child,
                Capture& capture) {
  ViewRun result{child};
  for (std::size_t i = 0; i < plan.targets.size(); ++i) {
    if (state_of(directory, i) == Claim::kBegun) result.unfinished.push_back(plan.targets[i]);
  }
  read_spools(directory, capture);
  fs::remove_all(directory);
  return result;
}

}  // namespace

ViewRun run_view(const Plan& plan, bool stop_when_sampled, const fs::path& guest_library,
                 const fs::path& directory, ChildOptions child, Capture& capture) {
  inject(plan, guest_library, directory, child);
  if (stop_when_sampled) end_at_last_sample(plan, directory, child);
  return collect(plan, directory, run_child(child), capture);
}

EarlyViewRun::EarlyViewRun(Plan plan, const fs::path& guest_library, fs::path directory,
                           ChildOptions child)
    : directory_(std::move(directory)) {
  plan.hold = Hold::kAtContext;
  inject(plan, guest_library, directory_, child);
  at_context_ = locked_file(directory_ / hold_file(Hold::kAtContext));
  at_first_sample_ = locked_file(directory_ / hold_file(Hold::kAtFirstSample));
  child_.emplace(child);
}

void EarlyViewRun::let_prepare(Plan provisional) {
  provisional.hold = Hold::kAtFirstSample;
  write_plan(provisional, directory_);
  at_context_.reset();
}

ViewRun EarlyViewRun::finish(const Plan& plan, ChildOptions child, Capture& capture) {
  write_plan(plan, directory_);
  at_context_.reset();
  at_first_sample_.reset();
  end_at_last_sample(plan, directory_, child);
  return collect(plan, directory_, child_->finish(child), capture);
}

}  // namespace bwprobe
