// If the program's addresses are taken, the replayer starts again. The driver will not grant a
// range that was mapped when it started, even after it is unmapped.

#include "probe/replayer/memory.h"

namespace bwprobe::replayer {

using journal::find_holder;
using probe::Span;

// For the code, and for what a view needs of its own.
constexpr std::uint64_t kSpareBytes = 512 << 20;

Memory::Memory(const journal::Journal& journal, std::uint32_t device, CUdevice own_device)
    : device_(device), own_device_(own_device) {
  const auto note = [&](std::uint64_t word, std::size_t = 0) {
    if (word >> 32 != 0 && word >> 57 == 0) pointers_.push_back(word);
  };
  for (const journal::Entry& entry : journal.entries()) {
    if (const auto* launch = std::get_if<journal::Launch>(&entry)) {
      if (launch->origin.device == device) journal::for_each_word(launch->parameters, note);
    } else if (const auto* object = std::get_if<journal::Object>(&entry)) {
      journal::for_each_word(object->description, note);
    } else if (const auto* copy = std::get_if<journal::Copy>(&entry)) {
      journal::for_each_word(copy->bytes, note);
      if (copy->kind == 0) note(copy->from.address);
    }
  }
  std::ranges::sort(pointers_);

  std::vector<Span> spans;
  for (const journal::Entry& entry : journal.entries()) {
    if (const auto* allocation = std::get_if<journal::Allocation>(&entry);
        allocation != nullptr && is_needed(*allocation))
      spans.push_back(
          {allocation->address, allocation->end(), allocation->memory == journal::Memory::kPinned});
  }
  std::ranges::sort(spans, {}, &Span::start);
  for (const Span& span : probe::spans_to_reserve(spans)) {
    CUdeviceptr granted = 0;
    if (cuMemAddressReserve(&granted, span.size(), 0, span.start, 0) != CUDA_SUCCESS)
      BWPROBE_DRIVER(cuMemAddressReserve, &granted, span.size(), 0, 0, 0);
    reservations_[span.start] = {span.end, granted};
    is_as_in_program_ = is_as_in_program_ && granted == span.start;
  }
  has_moved_device_memory_ = std::ranges::any_of(
      spans, [&](const Span& span) { return !span.on_host && here(span.start) != span.start; });
}

bool Memory::is_pointed_to(const journal::Allocation& allocation) const {
  const auto next = std::ranges::lower_bound(pointers_, allocation.address);
  return next != pointers_.end() && *next < allocation.end();
}

bool Memory::is_needed(const journal::Allocation& allocation) const {
  const bool is_ours = allocation.memory == journal::Memory::kManaged ||
                       (allocation.device == device_ && !allocation.has_other_writers());
  return is_ours || is_pointed_to(allocation);
}

void Memory::allocate(const journal::Allocation& allocation) {
  if (!is_needed(allocation)) return;
  journal::erase_overlapping(variables_, allocation.address, allocation.end());
  journal::erase_overlapping(live_, allocation.address, allocation.end());
  const bool on_host = allocation.memory == journal::Memory::kPinned;
  const Span whole = probe::granules_of(allocation.address, allocation.end(), on_host);
  std::vector<Span> gaps;
  std::uint64_t at = whole.start;
  for (const auto& [start, piece] : journal::overlapping(pieces_, whole.start, whole.end)) {
    if (start > at) gaps.push_back({at, start, on_host});
    at = piece.end();
  }
  if (at < whole.end) gaps.push_back({at, whole.end, on_host});

  // A part of a mapped buffer may be reached from a pointer to the part before it.
  if (std::size_t free = 0, total = 0;
      !gaps.empty() && !maps_all_ && allocation.memory != journal::Memory::kMapped &&
      !is_pointed_to(allocation) && cuMemGetInfo(&free, &total) == CUDA_SUCCESS &&
      free < whole.size() + total / 2) {
    is_as_in_program_ = false;
    return;
  }
  for (const Span& gap : gaps) {
    try {
      if (std::size_t free = 0, total = 0; !on_host && gap.size() > kSpareBytes / 16 &&
                                           cuMemGetInfo(&free, &total) == CUDA_SUCCESS &&
                                           free < gap.size() + kSpareBytes)
        throw probe::DriverError(CUDA_ERROR_OUT_OF_MEMORY, "cuMemCreate");
      probe::map_span({here(gap.start), here(gap.start) + gap.size(), on_host}, own_device_);
    } catch (const probe::DriverError& error) {
      if (error.result != CUDA_ERROR_OUT_OF_MEMORY) throw;
      lacking_[allocation.address] = allocation;
      is_as_in_program_ = false;
      return unmap_unused(whole.start, whole.end);
    }
    pieces_[gap.start] = {gap};
    most_bytes_ = std::max(most_bytes_, bytes_ += on_host ? 0 : gap.size());
  }
  live_[allocation.address] = allocation;
}

void Memory::free(const journal::Free& freed) {
  journal::erase_overlapping(live_, freed.address, freed.address + freed.size);
  journal::erase_overlapping(lacking_, freed.address, freed.address + freed.size);
  unmap_unused(freed.address, freed.address + freed.size);
}

void Memory::unmap_unused(std::uint64_t start, std::uint64_t end) {
  const auto near = journal::overlapping(pieces_, start, end);
  for (auto entry = near.begin(); entry != near.end();) {
    const Span span = entry->second.span;
    if (!std::ranges::empty(journal::overlapping(live_, span.start, span.end))) {
      ++entry;
      continue;
    }
    BWPROBE_DRIVER(cuMemUnmap, here(span.start), span.size());
    bytes_ -= span.on_host ? 0 : span.size();
    entry = pieces_.erase(entry);
  }
}

void Memory::add_variable(const journal::Variable& variable, std::uint64_t here) {
  const std::uint64_t end = variable.address + variable.size;
  journal::erase_overlapping(variables_, variable.address, end);
  journal::erase_overlapping(live_, variable.address, end);
  variables_[variable.address] = {end, here};
  live_[variable.address] = {variable.address, variable.size, journal::Memory::kVariable, device_};
}

const journal::Allocation* Memory::find(std::uint64_t address) const {
  const auto holder = find_holder(live_, address);
  return holder == live_.end() ? nullptr : &holder->second;
}

std::uint64_t Memory::here(std::uint64_t address) const {
  for (const auto* moved : {&variables_, &reservations_}) {
    if (const auto holder = find_holder(*moved, address); holder != moved->end())
      return holder->second.here + (address - holder->first);
  }
  return address;
}

void Memory::relocate(std::string& bytes) const {
  journal::for_each_word(bytes, [&](std::uint64_t word, std::size_t at) {
    const auto moved = moved_words_.find(word);
    word = moved != moved_words_.end() ? moved->second : here(word);
    std::memcpy(&bytes[at], &word, sizeof word);
  });
}

bool Memory::lacks_room_for(std::string_view parameters) const {
  bool lacks = false;
  journal::for_each_word(lacking_.empty() ? std::string_view() : parameters,
                         [&](std::uint64_t word, std::size_t) {
                           lacks = lacks || find_holder(lacking_, word) != lacking_.end();
                         });
  return lacks;
}

bool Memory::is_reserved(std::uint64_t address) const {
  return std::ranges::any_of(reservations_, [&](const auto& entry) {
    return address - entry.second.here < entry.second.limit - entry.first;
  });
}

}  // namespace bwprobe::replayer
