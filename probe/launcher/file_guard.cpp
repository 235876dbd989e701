#include "probe/launcher/file_guard.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <deque>
#include <sstream>

#include "capture/files.h"
#include "probe/files/marks.h"

namespace bwprobe {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kMostStamps = 2000;
constexpr std::size_t kMostNamed = 5;

std::set<std::string> notes_of(const fs::path& store, files::Note kind) {
  std::set<std::string> texts;
  std::istringstream notes(read_file(store.string() + files::kNotes));
  for (std::string note; std::getline(notes, note, '\0');) {
    if (note.starts_with(static_cast<char>(kind))) texts.insert(note.substr(1));
  }
  return texts;
}

std::shared_ptr<files::Marks> marks_of(const std::string& store) {
  const Descriptor file(open((store + files::kMarks).c_str(), O_RDWR | O_CLOEXEC));
  void* marks =
      mmap(nullptr, files::kMarksBytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  if (marks == MAP_FAILED) throw RecordingError(std::strerror(errno));
  return {static_cast<files::Marks*>(marks), [](void* old) { munmap(old, files::kMarksBytes); }};
}

// With their times, which build tools go by. What an early run has taken itself stays as it is.
void copy_tree(const fs::path& from, const fs::path& to, const files::Marks& own) {
  for (fs::recursive_directory_iterator next(from), end; next != end; ++next) {
    const fs::directory_entry& entry = *next;
    const fs::path path = entry.path().lexically_relative(from);
    if (own.has(files::Mark::kTaken, "/" + path.string())) {
      next.disable_recursion_pending();
      continue;
    }
    const fs::path copy = to / path;
    struct stat status {};
    lstat(entry.path().c_str(), &status);
    if (S_ISDIR(status.st_mode)) {
      fs::create_directory(copy, entry.path());
    } else if (S_ISREG(status.st_mode) || S_ISLNK(status.st_mode)) {
      fs::copy(entry.path(), copy,
               fs::copy_options::copy_symlinks | fs::copy_options::skip_existing);
    } else {
      mknod(copy.c_str(), status.st_mode, 0);
    }
    const std::array times = {status.st_atim, status.st_mtim};
    utimensat(AT_FDCWD, copy.c_str(), times.data(), AT_SYMLINK_NOFOLLOW);
  }
}

std::string listed(const std::set<std::string>& texts) {
  const std::string here = fs::current_path().string() + "/";
  std::vector<std::string> shown;
  for (const std::string& text : texts) {
    if (shown.size() == kMostNamed) break;
    shown.push_back(text.starts_with(here) ? text.substr(here.size()) : text);
  }
  const std::size_t more = texts.size() - shown.size();
  return fmt::format("{}{}", fmt::join(shown, ", "),
                     more > 0 ? fmt::format(" and {} more", more) : "");
}

bool is_at_or_below(fs::path path, const std::set<std::string>& folders) {
  for (; path.has_relative_path(); path = path.parent_path()) {
    if (folders.contains(path)) return true;
  }
  return false;
}

}  // namespace

FileGuard::FileGuard(fs::path library, fs::path directory, bool diverts)
    : library_(std::move(library)), directory_(std::move(directory)), diverts_(diverts) {}

fs::path FileGuard::make_store(const std::string& name, ChildOptions& child) {
  const std::string store = directory_.string() + name;
  fs::create_directories(store + files::kTree);
  write_file(store + files::kNotes, "");
  write_file(store + files::kMarks, "");
  fs::resize_file(store + files::kMarks, files::kMarksBytes);
  fs::create_symlink(library_, store / library_.filename());
  child.preloads.push_back(store / library_.filename());
  command_ = child.command;
  return store;
}

fs::path FileGuard::make_later_store(ChildOptions& child) {
  fs::path store = make_store(fmt::format("/files-{}", ++later_stores_), child);
  child.is_repeat = diverts_;
  if (diverts_) write_file(store.string() + files::kDiverts, "");
  return store;
}

void FileGuard::begin_turn(fs::path store) {
  store_ = std::move(store);
  timespec now{};
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  began_ = now.tv_sec * kSecond + now.tv_nsec;
  if (has_unseen_changes_) before_ = stamps();
}

void FileGuard::begin_later_turn(fs::path store) {
  begin_turn(std::move(store));
  const std::string first = directory_.string() + files::kFirstStore;
  if (!diverts_ || !fs::exists(first)) return;
  const std::shared_ptr<files::Marks> marks = marks_of(store_);
  copy_tree(first + files::kTree, store_.string() + files::kTree, *marks);
  marks->add_all(*marks_of(first));
}

void FileGuard::begin_first_run(ChildOptions& child) {
  begin_turn(make_store(files::kFirstStore, child));
}

void FileGuard::begin_later_run(ChildOptions& child) { begin_later_turn(make_later_store(child)); }

FileGuard::EarlyStore FileGuard::begin_early_run(ChildOptions& child) {
  child.is_early = true;
  const fs::path store = make_later_store(child);
  return {store, locked_file(store.string() + files::kHold)};
}

void FileGuard::give_turn(EarlyStore early) {
  begin_later_turn(early.folder);
  fs::remove(store_.string() + files::kHold);
}

std::vector<Loss> FileGuard::end_run(View view) {
  std::set<std::string> changed = notes_of(store_, files::Note::kChanged);
  const std::set<std::string> not_kept = notes_of(store_, files::Note::kNotKept);
  changed.insert(not_kept.begin(), not_kept.end());
  std::set<std::string> unseen = has_unseen_changes_ ? changed_since(before_) : decltype(unseen)();
  std::erase_if(unseen, [&](const std::string& path) { return is_at_or_below(path, changed); });
  if (view == View::kTimeline) {
    has_unseen_changes_ = !unseen.empty();
    if (diverts_) not_kept_ = not_kept;
    return {};
  }

  std::vector<Loss> losses;
  const auto add = [&](const std::set<std::string>& texts, const char* what, const char* remedy) {
    if (!texts.empty())
      losses.push_back({view, fmt::format(fmt::runtime(what), listed(texts)), remedy, true});
  };
  std::erase_if(changed, [](const std::string& path) { return access(path.c_str(), F_OK) != 0; });
  add(changed, "this run changed {}, as the ranks of a job cannot each have their own files",
      "put bwprobe before the job's launcher, or use --collect timeline");
  add(unseen, "{} changed during this run, by a statically linked program or an unrelated one",
      "use --collect timeline to run the program only once");
  add(std::exchange(not_kept_, {}),
      "later runs found {} as the first run left it, since there was no room for a copy", "");
  add(notes_of(store_, files::Note::kConnected),
      "this run connected to {}, and what it sent there could not be held back",
      "use --collect timeline to run the program only once");
  // The program may have made folders that cannot be emptied.
  std::error_code ignored;
  fs::remove_all(store_, ignored);
  return losses;
}

void FileGuard::add_overheads(std::vector<Process>& processes) const {
  std::map<std::uint32_t, Process*> by_pid;
  for (Process& process : processes) by_pid[process.pid] = &process;
  for (const std::string& note :
       notes_of(directory_.string() + files::kFirstStore, files::Note::kDelayed)) {
    std::uint32_t pid = 0;
    Overhead overhead;
    std::istringstream(note) >> pid >> overhead.start >> overhead.duration;
    if (by_pid.contains(pid)) by_pid[pid]->overheads.push_back(overhead);
  }
}

// Of the files that the command names, and those nearest to the working directory.
FileGuard::Stamps FileGuard::stamps() const {
  std::error_code error;
  std::set<std::string> ours;  // Such as a log of our own output.
  for (const fs::directory_entry& open : fs::directory_iterator("/proc/self/fd", error))
    ours.insert(fs::read_symlink(open, error));
  std::deque<fs::path> paths = {fs::current_path()};
  for (const std::string& argument : command_)
    paths.push_back(fs::weakly_canonical(argument.substr(argument.find('=') + 1), error));
  Stamps found;
  for (std::size_t seen = 0; !paths.empty(); paths.pop_front()) {
    const fs::path& path = paths.front();
    struct stat status {};
    if (lstat(path.c_str(), &status) != 0 || path == directory_ || ours.contains(path) ||
        files::is_cache(path.native()) || files::is_never_held_back(path.native())) {
      continue;
    }
    if (S_ISREG(status.st_mode))
      found[path] = {status.st_size, status.st_mtim.tv_sec * kSecond + status.st_mtim.tv_nsec};
    if (!S_ISDIR(status.st_mode) || path.filename() == ".git") continue;
    for (fs::directory_iterator entry(path, error), end; entry != end && seen < kMostStamps;
         entry.increment(error), ++seen) {
      paths.push_back(entry->path());
    }
  }
  return found;
}

std::set<std::string> FileGuard::changed_since(const Stamps& before) const {
  std::set<std::string> changed;
  for (const auto& [path, stamp] : stamps()) {
    // A file that is new to the list may only have moved up in it.
    const auto old = before.find(path);
    if (old == before.end() ? stamp.second >= began_ : old->second != stamp) changed.insert(path);
  }
  for (const auto& entry : before) {
    if (access(entry.first.c_str(), F_OK) != 0) changed.insert(entry.first);
  }
  return changed;
}

}  // namespace bwprobe
