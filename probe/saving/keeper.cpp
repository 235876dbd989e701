#include "probe/saving/keeper.h"

#include <utility>

#include "probe/guest/guest.h"
#include "probe/timeline/activity.h"

namespace bwprobe::probe {
namespace {

using journal::Memory;

// Inputs up to these sizes go into the journal: any, as that costs less than tracing the call; the
// first of a kind, which is slow anyway; and the others if there is time.
constexpr std::uint64_t kAlwaysInJournal = 512;
constexpr std::uint64_t kFirstInJournal = 16 << 10;
constexpr std::uint64_t kLargestInJournal = 256 << 10;
constexpr std::uint64_t kMostBytesInJournal = JournalWriter::kMostBytes / 4;
// Of a kind that a loop brings again and again.
constexpr std::uint32_t kMostKeptOfLoop = 8;
constexpr int kInputsOfWarmUp = 2;
// Asking the driver what is free takes as long as allocating this much.
constexpr std::uint64_t kBytesBetweenLooks = 64 << 20;

// Cautious estimates, from an H100.
Time time_to_write(std::uint64_t size) { return 100'000 + static_cast<Time>(size); }
Time time_to_hold(std::uint64_t size) { return 400'000 + static_cast<Time>(size / 1000); }

void report_unsaved(const char* why, const char* remedy) {
  static std::atomic<bool> is_reported = false;
  if (is_reported.exchange(true)) return;
  guest::append(Loss{View::kAddresses,
                     std::string("not all of the program's data was saved, as ") + why +
                         "; kernels that then took another time in the replay were set aside",
                     remedy});
}

void report_past_budget(const journal::Budget& budget) {
  report_unsaved(("it is past the budget of " + std::to_string(budget.bytes >> 20) +
                  " MiB, which went to the costliest kernels")
                     .c_str(),
                 "");
}

void report_unwritten() {
  report_unsaved("it could not be read or written", "check that TMPDIR has room");
}

// Records the time for which it lives as ours.
class Saving {
 public:
  explicit Saving(TimeAllowance& allowance) : allowance_(allowance) {}
  Saving(const Saving&) = delete;
  Saving& operator=(const Saving&) = delete;
  ~Saving() {
    const Time time = guest::now() - start_;
    allowance_.spend(time);
    guest::append(Overhead{OverheadKind::kSaving, start_, time});
  }

 private:
  TimeAllowance& allowance_;
  Time start_ = guest::now();
};

bool is_on_a_gpu(std::uint64_t address) {
  CUmemorytype type{};
  CUpointer_attribute asked = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
  void* answer = &type;
  cuPointerGetAttributes(1, &asked, &answer, address);
  return type != 0 && type != CU_MEMORYTYPE_HOST;
}

}  // namespace

bool Keeper::take_from_budget(std::uint64_t size, bool is_early) {
  const bool is_taken = budget_.take(size, is_early);
  if (is_taken) bytes_of_window_ += size;
  return is_taken;
}

bool Keeper::permits(Time cost) {
  return allowance_.permits(cost, guest::latest_timer_mark(), guest::now());
}

// Another process could not make us give the memory back in time.
bool Keeper::may_hold(std::uint64_t size) {
  return !guest::plan()->shares_gpu && budget_.processes == 1 && copies_.has_room_for(size);
}

void Keeper::note_launch(std::string_view kernel, std::string_view parameters) {
  if (writer_.is_open()) ++launches_;
  if (!parameters.empty()) memory_.note_pointers(parameters, kernel);
}

void Keeper::note_host_values(std::string_view parameters) {
  for (journal::Copy& write : host_values_.take_for(parameters)) {
    write.kind = note_input(static_cast<std::uint32_t>(write.to.address), write).id;
    writer_.append(write);
  }
}

Keeper::Kind Keeper::note_input(std::uint32_t site, const journal::Copy& input) {
  std::uint64_t hash = site;
  for (const std::uint64_t size : {input.width, input.height, input.depth})
    hash = hash * 0x9e3779b97f4a7c15 + size;
  const std::lock_guard lock(kinds_mutex_);
  const auto [entry, is_new] = kind_ids_.try_emplace(hash, kinds_.size());
  if (is_new) kinds_.push_back({entry->second, launches_});
  Kind& kind = kinds_[entry->second];
  kind.is_in_loop = std::exchange(kind.launches_before, launches_) != launches_ || kind.is_in_loop;
  return kind;
}

Keeper::Kind Keeper::kind_with(std::uint32_t id, std::uint32_t more_kept) {
  const std::lock_guard lock(kinds_mutex_);
  kinds_[id].kept += more_kept;
  return kinds_[id];
}

void Keeper::note_allocation(const journal::Allocation& allocation, std::uint32_t site) {
  memory_.add(allocation, current_context());
  if (allocation.has_other_writers() && writer_.is_open()) defer_contents(allocation, site);
}

void Keeper::defer_contents(const journal::Allocation& allocation, std::uint32_t site) {
  // What the host will write there is an input too. Reading it now would move managed pages.
  journal::Copy input{.to = {allocation.address}, .width = allocation.size, .is_deferred = true};
  input.kind = note_input(site, input).id;
  if (writer_.append(input)) memory_.defer(allocation.address, allocation.size, input.kind);
}

journal::Allocation Keeper::allocation_at(const journal::Place& place) const {
  if (place.array != 0) return {};
  if (const auto known = memory_.find(place.address)) return *known;
  // Memory that we do not know may still be a GPU's, and reading that would crash.
  return {.memory = is_on_a_gpu(place.address) ? Memory::kForeign : Memory::kPageable};
}

bool Keeper::keep_in_journal(journal::Copy& input, const Kind& kind, bool is_for_variable) {
  const std::uint64_t size = input.span_at(input.from);
  const char* bytes = reinterpret_cast<const char*>(input.from.address);
  if (size <= kAlwaysInJournal) {
    memory_.note_pointers(input.bytes.assign(bytes, size), {});
    return true;
  }
  if (size > kLargestInJournal || bytes_in_journal_ > kMostBytesInJournal) return false;
  const bool is_first =
      kind.kept == 0 && (size <= kFirstInJournal || is_for_variable || guest::runs_python());
  if (!is_first && !permits(static_cast<Time>(size))) return false;
  const Saving saving(allowance_);
  input.bytes.assign(bytes, size);
  bytes_in_journal_ += size;
  return true;
}

bool Keeper::keep_in_file(journal::Copy& input, bool is_from_host, bool cannot_wait,
                          CUstream stream, bool is_blocking) {
  const std::uint64_t at_source = input.span_at(input.from);
  const std::uint64_t on_gpu = input.span_at(input.to);
  const bool may_write = is_from_host && permits(time_to_write(at_source));
  // Between kernels, a long pause would show in the timeline even if nothing times it.
  const bool holds =
      !(may_write && (launches_ == 0 || time_to_write(at_source) < time_to_hold(on_gpu))) &&
      input.to.array == 0 && (cannot_wait || permits(time_to_hold(on_gpu))) && may_hold(on_gpu);
  if ((!holds && !may_write) || !take_from_budget(holds ? on_gpu : at_source, true)) return false;
  const Saving saving(allowance_);
  const std::uint32_t number = files_.next_number();
  if (holds
          ? !copies_.hold(number, current_context(), input.to.address, on_gpu, stream, is_blocking)
          : !files_.write({{data_on_host(number, reinterpret_cast<const void*>(input.from.address),
                                         at_source)}}))
    return false;
  input.data = number;
  if (holds) std::tie(input.from.pitch, input.from.rows) = std::tie(input.to.pitch, input.to.rows);
  return true;
}

void Keeper::note_copy(journal::Copy& copy, std::uint32_t site, CUstream stream, bool is_blocking) {
  const journal::Allocation from = allocation_at(copy.from);
  const journal::Allocation to = allocation_at(copy.to);
  const bool is_from_host = from.memory == Memory::kPageable || from.memory == Memory::kPinned;
  if (to.memory == Memory::kPageable || to.memory == Memory::kPinned) {
    // It may be a function's address, which will be another in the replay.
    if (from.memory == Memory::kVariable && is_blocking &&
        copy.span_at(copy.to) <= kAlwaysInJournal)
      copy.bytes.assign(reinterpret_cast<const char*>(copy.to.address), copy.span_at(copy.to));
    return;
  }
  const bool is_from_peer = from.size > 0 && to.size > 0 && from.device != to.device;
  if (!is_from_host && !is_from_peer && from.memory != Memory::kForeign) return;

  const Kind kind = note_input(site, copy);
  copy.kind = kind.id;
  // A framework's pool puts the destination of a batch to other use long before it is freed.
  const bool is_in_pool = to.size > 2 * copy.span_at(copy.to) || guest::runs_python();
  bool cannot_wait = false;
  if (guest::runs_python() && launches_ > 0 && kind.kept == 0) {
    const std::lock_guard lock(kinds_mutex_);
    cannot_wait = inputs_from_site_[site]++ < kInputsOfWarmUp;
  }
  const bool has_enough = kind.is_in_loop && kind.kept >= kMostKeptOfLoop;
  if ((is_from_host && keep_in_journal(copy, kind, to.memory == Memory::kVariable)) ||
      (!has_enough && keep_in_file(copy, is_from_host, cannot_wait, stream, is_blocking))) {
    kind_with(kind.id, 1);
  } else if (copy.to.array == 0 && !has_enough &&
             !(kind.is_in_loop && kind.kept > 0 && is_in_pool)) {
    copy.is_deferred = memory_.defer(copy.to.address, copy.span_at(copy.to), kind.id);
  }
}

std::uint32_t Keeper::keep_code(std::string_view cubin) {
  const Time start = guest::now();
  const std::uint32_t number = files_.next_lasting_number();
  if (!budget_.take(cubin.size(), false)) {
    report_past_budget(budget_);
  } else if (!files_.write({{data_on_host(number, cubin.data(), cubin.size())}})) {
    report_unwritten();
  }
  guest::append(Overhead{OverheadKind::kProfiler, start, guest::now() - start});
  return number;
}

std::uint32_t Keeper::begin_saving(const Unsaved& stretch) {
  if (!take_from_budget(stretch.size, false)) {
    report_past_budget(budget_);
    return 0;
  }
  kind_with(stretch.kind, 1);
  const std::uint32_t number = files_.next_number();
  writer_.append_even_if_full({stretch.address, stretch.size, number});
  return number;
}

DataToWrite Keeper::reader_of(std::uint32_t number, const Unsaved& stretch) {
  if (stretch.is_on_host)
    return data_on_host(number, reinterpret_cast<const void*>(stretch.address), stretch.size);
  return copies_.reader(number, static_cast<CUcontext>(stretch.context), stretch.address,
                        stretch.size);
}

void Keeper::before_free(std::uint64_t address, std::uint64_t size,
                         std::optional<CUstream> stream) {
  host_values_.remove(address);
  const MemoryTable::Removed removed = memory_.remove(address, size);
  for (const Unsaved& stretch : launches_ == 0 ? std::span<const Unsaved>() : removed.unsaved) {
    const Kind kind = kind_with(stretch.kind);
    if (kind.is_in_loop && kind.kept > 0 &&
        (kind.kept >= kMostKeptOfLoop || !permits(time_to_hold(stretch.size))))
      continue;
    const std::uint32_t number = begin_saving(stretch);
    if (number == 0) continue;
    auto* const context = static_cast<CUcontext>(stretch.context);
    const InContext current(context);
    const bool holds = !permits(time_to_write(stretch.size)) &&
                       time_to_hold(stretch.size) < time_to_write(stretch.size) &&
                       may_hold(stretch.size);
    // The program's call would wait too, unless it is stream-ordered.
    if (!stream) cuCtxSynchronize();
    const Saving saving(allowance_);
    if (holds && copies_.hold(number, context, stretch.address, stretch.size,
                              stream.value_or(CU_STREAM_PER_THREAD), !stream))
      continue;
    if (stream) cuStreamSynchronize(*stream);
    if (!files_.write({{reader_of(number, stretch)}})) report_unwritten();
  }
  for (const journal::Allocation& freed : removed.allocations)
    writer_.append(journal::Free{freed.address, freed.size});
}

void Keeper::before_allocation(std::uint64_t size) {
  if (held_bytes() == 0 || (allocated_since_look_ += size) < kBytesBetweenLooks) return;
  allocated_since_look_ = 0;
  const Saving saving(allowance_);
  if (copies_.are_in_the_way(size) && !copies_.release()) report_unwritten();
}

void Keeper::forget(CUcontext context) {
  host_values_.remove();
  memory_.forget(context);
  copies_.forget(context);
}

void Keeper::release_if_in_the_way() {
  if (held_bytes() > 0 && (budget_.processes > 1 || copies_.are_in_the_way(0))) release();
}

void Keeper::release() {
  if (held_bytes() == 0) return;
  const Saving saving(allowance_);
  if (!copies_.release()) report_unwritten();
}

void Keeper::save_what_is_there() {
  // The program waits for it. Indices and pointers are mostly in the smaller allocations.
  constexpr std::uint64_t kMostBytes = std::uint64_t{4} << 30;
  std::vector<DataToWrite> all;
  std::uint64_t bytes = 0;
  host_values_.begin_afresh();
  const auto allocations = memory_.begin_afresh();
  for (const auto& [allocation, context] : allocations) {
    if (allocation.memory != Memory::kVariable) writer_.append(allocation);
  }
  writer_.write_what_lasts();
  for (const auto& [allocation, context] : allocations) {
    // Its module may be gone, and the driver would then read the address as the host's.
    if (allocation.memory == Memory::kVariable && !is_on_a_gpu(allocation.address)) continue;
    // No two are of one kind.
    const auto site = static_cast<std::uint32_t>(allocation.address >> 4);
    if (allocation.has_other_writers()) {
      defer_contents(allocation, site);
    } else if ((bytes += allocation.size) <= kMostBytes &&
               take_from_budget(allocation.size, true)) {
      journal::Copy input{
          .to = {allocation.address}, .width = allocation.size, .data = files_.next_number()};
      input.kind = note_input(site, input).id;
      writer_.append(input);
      all.push_back(copies_.reader(input.data, static_cast<CUcontext>(context), allocation.address,
                                   allocation.size));
    } else {
      report_unsaved("a window saves at most 4 GiB of the memory that is there at its start", "");
    }
  }
  if (!files_.write(all)) report_unwritten();
}

void Keeper::discard_window() {
  files_.remove_all_but_lasting();
  budget_.taken -= static_cast<std::int64_t>(bytes_of_window_.exchange(0));
  bytes_in_journal_ = 0;
  const std::lock_guard lock(kinds_mutex_);
  for (Kind& kind : kinds_) kind = {kind.id};
  inputs_from_site_.clear();
}

void Keeper::save_the_rest() {
  if (!has_more_to_save()) return;
  release();
  const Saving saving(allowance_);
  std::vector<DataToWrite> all;
  for (const Unsaved& stretch : memory_.take_unsaved(kernel_times())) {
    if (const std::uint32_t number = begin_saving(stretch))
      all.push_back(reader_of(number, stretch));
  }
  if (!files_.write(all)) report_unwritten();
}

}  // namespace bwprobe::probe
