#include "probe/files/store.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include <cerrno>
#include <functional>
#include <new>

#include "probe/files/kernel.h"

namespace bwprobe::files {
namespace {

constexpr std::uint64_t kMostBytesKept = std::uint64_t{512} << 20;
constexpr std::size_t kSlots = kMarksBytes / sizeof(std::uint64_t) - 2;

std::uint64_t hash_of(Mark mark, std::string_view text) {
  return std::hash<std::string_view>()(text) << 3 | static_cast<unsigned>(mark) << 1 | 1;
}

// Before the program has threads, unless a library that starts earlier has got here already.
__attribute__((constructor)) void on_load() { Store::get(); }

}  // namespace

struct Store::Marks {
  std::atomic<std::uint64_t> count;
  std::atomic<std::uint64_t> bytes_kept;
  std::array<std::atomic<std::uint64_t>, kSlots> slots;

  // The one with this hash, or else the free one where it belongs.
  std::atomic<std::uint64_t>& slot_for(std::uint64_t hash) {
    std::size_t at = hash % kSlots;
    while (slots[at] != 0 && slots[at] != hash) at = (at + 1) % kSlots;
    return slots[at];
  }
};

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
  const kernel::File file(Path(folder(), kMarks).c_str(), O_RDWR);
  // A program's own mmap may not be ready yet.
  const long marks =
      syscall(SYS_mmap, nullptr, kMarksBytes, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  marks_ = reinterpret_cast<Marks*>(marks);
  return marks != -1;
}

bool Store::leaves_alone(std::string_view path) const {
  return is_never_held_back(path) || is_under(path, {folder().data(), folder().rfind('/')});
}

std::string_view Store::outside(std::string_view path) const {
  if (is_under(path, tree())) path.remove_prefix(tree().size());
  return path;
}

bool Store::has(Mark mark, std::string_view text) const {
  const std::uint64_t hash = hash_of(mark, text);
  return marks_->slot_for(hash) == hash;
}

void Store::add(Mark mark, std::string_view text) {
  const std::uint64_t hash = hash_of(mark, text);
  for (std::uint64_t found = 0; marks_->count < kSlots / 4 * 3 && found != hash;) {
    found = 0;
    if (!marks_->slot_for(hash).compare_exchange_strong(found, hash)) continue;
    ++marks_->count;
    return;
  }
}

bool Store::is_full() const { return marks_->count > kSlots / 3 * 2; }

bool Store::spend(std::uint64_t bytes) { return (marks_->bytes_kept += bytes) <= kMostBytesKept; }

void Store::note(Note note, std::string_view text) const {
  const kernel::File file(Path(folder(), kNotes).c_str(), O_WRONLY | O_APPEND | O_CREAT, 0600);
  char end = 0;
  const std::array<iovec, 3> parts = {
      {{&note, 1}, {const_cast<char*>(text.data()), text.size()}, {&end, 1}}};
  syscall(SYS_writev, file.get(), parts.data(), parts.size());
}

}  // namespace bwprobe::files
