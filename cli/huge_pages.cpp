// A large capture's tables take gigabytes, and faulting those in 4 kB at a time would be 40% of a
// diagnosis. Most systems give huge pages only to memory that asks for them.

#include <sys/mman.h>

#include <cstdlib>
#include <new>

void* operator new(std::size_t size, const std::nothrow_t& /*unused*/) noexcept {
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  if (size < 2 * kHugePage) return std::malloc(size == 0 ? 1 : size);
  void* memory = nullptr;
  if (posix_memalign(&memory, kHugePage, size) == 0) madvise(memory, size, MADV_HUGEPAGE);
  return memory;
}

void* operator new(std::size_t size) {
  void* memory = operator new(size, std::nothrow);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
