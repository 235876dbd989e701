#include "probe/files/store.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include <cerrno>
#include <new>

#include "probe/await_unlock.h"
#include "probe/files/kernel.h"

namespace bwprobe::files {
namespace {

constexpr std::uint64_t kMostBytesKept = std::uint64_t{512} << 20;

// Null if there are none. A program's own mmap may not be ready yet.
Marks* map_marks(std::string_view store) {
  const kernel::File file(Path(store, kMarks).c_str(), O_RDWR);
  const long marks =
      syscall(SYS_mmap, nullptr, kMarksBytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  return marks == -1 ? nullptr : reinterpret_cast<Marks*>(marks);
}

// Before the program has threads, unless a library that starts earlier has got here already.
__attribute__((constructor)) void on_load() { Store::get(); }

}  // namespace

Store* Store::get() {
  // Not a static Store: its guard would deadlock on a call that opening it leads to.
  alignas(Store) static std::array<std::byte, sizeof(Store)> room;
  static std::atomic<bool> has_begun = false;
  static std::atomic<Store*> opened = nullptr;
  if (!has_begun && !has_begun.exchange(true)) {
    const int saved_errno = errno;
    if (auto* store = new (room.data()) Store; store->open()) opened = store;
    errno = saved_errno;
  }
  return opened;
}

bool Store::open() {
  Dl_info self{};
  if (dladdr(reinterpret_cast<const void*>(&on_load), &self) == 0) return false;
  library_.add(self.dli_fname);
  folder_.add(library_.view()).drop_name();
  tree_.add(folder()).add(kTree);
  diverts_ = kernel::allows(Path(folder(), kDiverts).c_str(), F_OK);
  if (kernel::allows(Path(folder(), kHold).c_str(), F_OK))
    first_marks_ = map_marks(Path({folder().data(), folder().rfind('/')}, kFirstStore).view());
  marks_ = map_marks(folder());
  return marks_ != nullptr;
}

void Store::await_turn() const {
  if (!is_early()) return;
  await_unlock(Path(folder(), kHold).c_str());
  // Unless the hold is gone from a store that is still there, the run was given up.
  if (kernel::allows(Path(folder(), kHold).c_str(), F_OK) ||
      !kernel::allows(Path(folder(), kMarks).c_str(), F_OK))
    syscall(SYS_exit_group, 1);
  first_marks_ = nullptr;
}

bool Store::leaves_alone(std::string_view path) const {
  return is_never_held_back(path) || is_under(path, {folder().data(), folder().rfind('/')});
}

std::string_view Store::outside(std::string_view path) const {
  if (is_under(path, tree())) path.remove_prefix(tree().size());
  return path;
}

bool Store::has(Mark mark, std::string_view text) const {
  if (const Marks* first = first_marks_; first != nullptr && first->has(mark, text)) await_turn();
  return marks_->has(mark, text);
}

bool Store::may_have(Mark mark, std::string_view text) const {
  const Marks* first = first_marks_;
  return marks_->has(mark, text) || (first != nullptr && first->has(mark, text));
}

bool Store::spend(std::uint64_t bytes) { return (marks_->bytes_kept += bytes) <= kMostBytesKept; }

void Store::note(Note note, std::string_view text) const {
  const kernel::File file(Path(folder(), kNotes).c_str(), O_WRONLY | O_APPEND | O_CREAT, 0600);
  char end = 0;
  const std::array<iovec, 3> parts = {
      {{&note, 1}, {const_cast<char*>(text.data()), text.size()}, {&end, 1}}};
  syscall(SYS_writev, file.get(), parts.data(), parts.size());
}

}  // namespace bwprobe::files
