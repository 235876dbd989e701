#include "probe/checks/checker.h"

#include <fmt/format.h>

#include "capture/error.h"
#include "probe/cuda/cubin.h"

namespace bwprobe::replay {
namespace {

constexpr std::uint64_t kChunkBytes = 128 << 10;
constexpr int kPlainLaunches = 2;
constexpr int kSlowdownOfPatch = 10;  // Of the limit, which is far above the launch's time.

void add_chunks(std::vector<Chunk>& chunks, std::uint64_t start, std::uint64_t end,
                std::uint64_t offset) {
  for (std::uint64_t at = start; at < end; at += chunks.back().size)
    chunks.push_back(
        {at, std::min((at / kChunkBytes + 1) * kChunkBytes, end) - at, offset + (at - start)});
}

void add(Missteps& all, const Missteps& more) {
  if (more.bytes == 0) return;
  if (all.bytes == 0 || more.address < all.address) all.address = more.address;
  if (!all.location.has_line()) all.location = more.location;
  all.bytes += more.bytes;
}

// Those beyond the tolerance come first.
std::pair<bool, double> badness_of(const std::vector<Difference>& differences) {
  std::pair<bool, double> worst(false, -1);
  for (const Difference& one : differences)
    worst = std::max(worst, {one.count > 0, one.largest_against_size});
  return worst;
}

// The sum's, which is that of its terms if they cancel.
double size_of_sum(const Totals& totals) {
  return std::max(std::abs(totals.sum), std::sqrt(totals.squares));
}

}  // namespace

Checker::Checker(const ReplayJob& job)
    : job_(job),
      stage_(job, Memory::Copies::kBeforeAndAfter, Tracer::kCopiesOfShadows),
      tracer_(stage_) {
  divide_into_chunks();
}

void Checker::divide_into_chunks() {
  const auto upload = [](Buffer& buffer, const std::vector<Chunk>& chunks) {
    buffer.chunks = std::make_unique<probe::DeviceMemory>(chunks);
    buffer.chunk_count = static_cast<std::uint32_t>(chunks.size());
  };
  const std::vector<Region>& regions = stage_.saved.regions;
  std::size_t first = 0;
  for (const SavedBuffer& saved : job_.buffers) {
    Buffer& buffer = buffers_.emplace_back(Buffer{saved});
    std::vector<Chunk> chunks;
    while (first < regions.size() && regions[first].end() <= saved.extent.address) ++first;
    for (std::size_t i = first; i < regions.size() && regions[i].address < saved.extent.end();
         ++i) {
      const std::uint64_t start = std::max(regions[i].address, saved.extent.address);
      add_chunks(chunks, start, std::min(regions[i].end(), saved.extent.end()),
                 stage_.memory.offset_of(i) + (start - regions[i].address));
      if (!regions[i].variable.empty()) buffer.variable = i;
    }
    upload(buffer, chunks);
  }
  std::vector<Chunk> chunks;
  for (const AddressRange& gap : stage_.memory.gaps())
    add_chunks(chunks, gap.address, gap.end(), 0);
  upload(gaps_, chunks);
}

Values Checker::values_of(std::uint32_t buffer, NumberType type, const Kernel& kernel) const {
  const Buffer& own = buffers_[buffer];
  Values values{.chunks = own.chunks->as<Chunk>(),
                .count = own.chunk_count,
                .start = own.saved.extent.address,

                .type = type,
                .declared = own.saved.type,
                .typed_by = own.saved.typed_by,
                .is_unseen = own.variable ? is_constant(own) : stage_.saved.has_unseen_accesses,
                .marks = tracer_.marks(),
                .after = reinterpret_cast<const char*>(stage_.memory.after())};
  if (!own.variable) return values;
  const auto found = kernel.variables().find(*own.variable);
  if (found == kernel.variables().end() || found->second.is_own) {
    values.count = 0;
  } else {
    values.shift = found->second.address - values.start;
  }
  return values;
}

void Checker::find_groups() {
  const Kernel& original = stage_.original;
  stage_.memory.restore(Memory::Part::kAll, original.variables());
  for (std::uint32_t i = 0; i < buffers_.size(); ++i) {
    SavedBuffer& saved = buffers_[i].saved;
    unsigned types = types_in(values_of(i, NumberType::kBits, original));
    if (saved.is_summed) {
      // An edit may write more of it than the original does, so all of it needs that one type.
      types &= ~3U;
      if (!std::has_single_bit(types))
        throw InputError(fmt::format(
            "--sum {0}: its type is not known; give it, as with --type {0}=f32", saved.id));
      saved.type = static_cast<NumberType>(std::countr_zero(types));
      saved.typed_by = SavedBuffer::TypedBy::kUser;
    }
    for (; types != 0; types &= types - 1) {
      Group& group =
          groups_.emplace_back(Group{i, static_cast<NumberType>(std::countr_zero(types))});
      group.survey = survey_of(values_of(i, group.type, original));
    }
  }
}

bool Checker::is_constant(const Buffer& buffer) const {
  return buffer.variable && stage_.saved.regions[*buffer.variable].use == RegionUse::kRead;
}

bool Checker::is_kept(const Group& group) const {
  // No patch sees how a constant is used, so only a table of one float is taken to be data.
  constexpr double kLargestCount = 1 << 24;
  const Buffer& buffer = buffers_[group.buffer];
  const Survey& survey = group.survey;
  return buffer.saved.is_kept ||
         (is_constant(buffer) && group.type == NumberType::kBits &&
          !(survey.is_uniform && survey.read > 2 && survey.lowest > kLargestCount));
}

Variation Checker::variation_of(const Group& group, Data data) const {
  return is_kept(group) ? Variation{}
                        : replay::variation_of(group.survey, group.type, data, job_.variety);
}

void Checker::prepare(const Kernel& kernel, Data data) const {
  stage_.memory.restore(Memory::Part::kAll, kernel.variables());
  for (const Group& group : groups_) {
    const Values values = values_of(group.buffer, group.type, kernel);
    vary(values, variation_of(group, data),
         std::uint64_t{group.buffer} << 8 | static_cast<unsigned>(data));
    if (data == Data::kSigned && is_float(group.type) && group.survey.read > 0 &&
        !values.is_unseen && !is_kept(group) && job_.variety == Variety::kAll)
      spoil_untouched(values);
  }
  spoil_shared_memory(stage_.device.sm_count);
}

void Checker::launch(const Kernel& kernel, Data data) const {
  // An original that hangs on other data costs every replay this long.
  constexpr int kMostSlowdown = 100;
  const bool is_a_try = data != Data::kSaved && &kernel == &stage_.original;
  const Time limit =
      is_a_try ? std::min(job_.limit,
                          kSecond + kMostSlowdown *
                                        std::min(stage_.file.snapshot().program.time, job_.limit))
               : job_.limit;
  const bool changes_scalars = data != Data::kSaved && job_.variety == Variety::kAll;
  run_within(limit, [&] {
    kernel.launch(changes_scalars ? job_.other_scalars : std::span<const Scalar>());
  });
}

void Checker::run(const Kernel& kernel, Data data) const {
  prepare(kernel, data);
  launch(kernel, data);
}

Traced Checker::trace(const Kernel& kernel) const {
  prepare(kernel, Data::kSaved);
  return tracer_.run(kernel, kSlowdownOfPatch * job_.limit);
}

bool Checker::measure_original(Data data) {
  const Kernel& original = stage_.original;
  prepare(original, data);
  stage_.memory.keep_as_after(original.variables());
  launch(original, data);
  bool has_changed = false;
  for (Group& group : groups_) {
    const Totals& totals = group.totals[data] =
        totals_of(values_of(group.buffer, group.type, original), Writer::kOriginal);
    buffers_[group.buffer].is_changed |= totals.changed > 0;
    has_changed |= totals.changed > 0;
  }
  stage_.memory.keep_as_after(original.variables());
  return has_changed;
}

Allowance Checker::allowance_for(const Group& group, Data data, double size) const {
  Allowance allowance{.size = size, .is_for_other_data = data != Data::kSaved};
  const auto tolerance = std::ranges::find(job_.tolerances, group.type, &Tolerance::type);
  if (tolerance == job_.tolerances.end()) return allowance;
  const double saved_size = group.totals.at(Data::kSaved).size;
  allowance.is_given = true;
  allowance.relative = tolerance->relative;
  allowance.absolute =
      tolerance->absolute * (saved_size > 0 ? group.totals.at(data).size / saved_size : 1);
  return allowance;
}

void Checker::compare_sum(const Group& group, const Values& values, bool takes_any_number,
                          Difference& difference) const {
  constexpr double kRoundingOfOurSum = 1e-13;
  const Totals& original = group.totals.at(difference.data);
  const Totals edit = totals_of(values, Writer::kEdit);
  if (original.not_finite > 0 && (edit.not_finite > 0 || difference.data != Data::kSaved)) return;
  const double found = edit.not_finite > 0 ? NAN : edit.sum;
  const double expected = original.not_finite > 0 ? NAN : original.sum;
  difference.is_of_sum = true;
  difference.values = 1;
  difference.size = size_of_sum(original);
  difference.largest_against_size = relative_error(found, expected, difference.size);
  // Integers may wrap, as their total will.
  if (is_float(group.type)
          ? difference.largest_against_size <= kRoundingOfOurSum ||
                (takes_any_number && edit.not_finite == 0)
          : (edit.whole_sum - original.whole_sum) << (64 - 8 * bytes_of(group.type)) == 0)
    return;
  ++(allowance_for(group, difference.data, difference.size).covers(found, expected)
         ? difference.tolerated
         : difference.count);
  difference.largest_absolute = difference.rms_error = std::abs(found - expected);
  difference.largest_relative = relative_error(found, expected);
  difference.first = difference.worst = {values.start, bits_of(NumberType::kF64, found),
                                         bits_of(NumberType::kF64, expected)};
}

Checker::Compared Checker::compare(const Kernel& kernel, Data data, bool takes_any_number) const {
  Compared compared{.in_gaps = changes_in_gaps(gaps_.chunks->as<Chunk>(), gaps_.chunk_count)};
  for (const Group& group : groups_) {
    const Values values = values_of(group.buffer, group.type, kernel);
    const Totals& totals = group.totals.at(data);
    Difference difference{.data = data,
                          .buffer = group.buffer,
                          .type = group.type,
                          .values = totals.count,
                          .size = totals.size};
    Allowance allowance = allowance_for(group, data, difference.size);
    allowance.takes_any_number = takes_any_number;
    if (!buffers_[group.buffer].saved.is_summed) {
      replay::compare(values, allowance, difference, compared.digest);
    } else if (&kernel != &stage_.original) {
      compare_sum(group, values, takes_any_number, difference);
    }
    if (difference.count + difference.tolerated > 0) compared.differences.push_back(difference);
  }
  return compared;
}

void Checker::study_saved_data(ReplayOutcome& outcome) {
  const Kernel& original = stage_.original;
  run(original, Data::kSaved);
  original_ = trace(original);
  find_groups();
  run(original, Data::kSaved);
  for (Group& group : groups_) {
    group.totals[Data::kSaved] =
        totals_of(values_of(group.buffer, group.type, original), Writer::kOriginal);
    group.is_written = group.totals[Data::kSaved].count > 0 && !is_constant(buffers_[group.buffer]);
  }
  // The copy still holds what the launch left in the program.
  Check& check =
      outcome.original = {.kernel = original.name(),
                          .is_debug_build = !probe::debug_functions(original.cubin()).empty()};
  check_on_saved_data(original, check);
  // The order of atomics may be the same here each time, and still not the program's.
  check.varies |= stage_.saved.has_atomics && !check.differences.empty();
  if (check.stray.bytes > 0 || (!check.differences.empty() && !check.varies))
    throw std::runtime_error(
        "alone it gives other results than in the program, so it depends on something that was not "
        "saved");
  outcome.changes_nothing = !measure_original(Data::kSaved);
}

void Checker::study_other_data(ReplayOutcome& outcome) {
  for (const Data data : {Data::kSimilar, Data::kSigned, Data::kWide}) {
    if (job_.variety == Variety::kNone) break;
    const bool has_changed = measure_original(data);
    run(stage_.original, data);
    const Compared again = compare(stage_.original, data);
    if (again.in_gaps.bytes > 0 ||
        !std::ranges::all_of(again.differences, &Difference::may_be_rounding))
      continue;
    // A tolerance that the original itself fails here would refuse every edit.
    if (badness_of(again.differences).first && !outcome.original.varies) continue;
    other_data_.push_back(data);
    outcome.original.data.push_back(data);
    if (data != Data::kWide)
      std::ranges::copy(again.differences, std::back_inserter(outcome.original.differences));
    outcome.changes_nothing &= !has_changed;
  }
  for (const Group& group : groups_) {
    const bool is_varied = std::ranges::any_of(other_data_, [&](Data data) {
      return variation_of(group, data).way != Variation::Way::kKeep;
    });
    // An output that is added to says nothing of where its values come from.
    if (group.survey.is_uniform && group.survey.read > 1 && !is_varied && !is_kept(group) &&
        group.totals.at(Data::kSaved).changed == 0)
      outcome.uniform_buffers.push_back(group.buffer);
  }
}

Traced Checker::check_on_saved_data(const Kernel& kernel, Check& check) const {
  const bool is_original = &kernel == &stage_.original;
  Traced traced = original_;
  std::optional<std::uint64_t> digest;
  check.data.push_back(Data::kSaved);
  // A kernel that hangs is found sooner without the patch, and its sum needs the patch's marks.
  if (!is_original) run(kernel, Data::kSaved);
  for (int i = 0; i <= kPlainLaunches; ++i) {
    if (i == 0 && !is_original) {
      traced = trace(kernel);
    } else {
      run(kernel, Data::kSaved);
    }
    Compared compared = compare(kernel, Data::kSaved);
    check.varies |= digest.value_or(compared.digest) != compared.digest;
    digest = compared.digest;
    if (badness_of(compared.differences) > badness_of(check.differences))
      check.differences = std::move(compared.differences);
    if (compared.in_gaps.bytes > check.stray.bytes) check.stray = compared.in_gaps;
  }
  return traced;
}

void Checker::check_accesses(const Kernel& kernel, const Traced& traced, Check& check) const {
  // The patch also sees a store of the filler itself.
  if (traced.stray.bytes >= check.stray.bytes) check.stray = traced.stray;
  // What the original does too is not the edit's fault.
  if (original_.outside.bytes == 0) check.outside = traced.outside;
  if (original_.outside_shared.bytes == 0) check.outside_shared = traced.outside_shared;
  for (std::uint32_t i = 0; i < buffers_.size(); ++i) {
    if (buffers_[i].saved.is_summed) continue;
    Values values = values_of(i, NumberType::kBits, kernel);
    values.count = buffers_[i].chunk_count;
    const bool is_written = std::ranges::any_of(
        groups_, [&](const Group& group) { return group.buffer == i && group.is_written; });
    const AccessChanges changes = compare_accesses(values, is_written || buffers_[i].is_changed);
    if (original_.sees_all) {
      add(check.stray, changes.stray);
      if (!buffers_[i].variable) add(check.overread, changes.overread);
    }
    if (!traced.sees_all) continue;
    add(check.unwritten, changes.unwritten);
    if (!buffers_[i].variable) add(check.unread, changes.unread);
  }
  const bool has_fault_too = original_.race_between_warps && !original_.has_other_sync;
  if (traced.has_other_sync ||
      (traced.race_between_warps ? has_fault_too : traced.race_in_warp && original_.race_in_warp)) {
    check.race = Race::kNotChecked;
  } else if (traced.race_between_warps) {
    std::tie(check.race, check.race_location) =
        std::pair(Race::kBetweenWarps, *traced.race_between_warps);
  } else if (traced.race_in_warp) {
    std::tie(check.race, check.race_location) = std::pair(Race::kInWarp, *traced.race_in_warp);
  }
}

void Checker::check(const Candidate& candidate, Check& check) const {
  const Kernel kernel = stage_.load(candidate);
  const Kernel& original = stage_.original;
  check.kernel = kernel.name();
  check.is_debug_build = !probe::debug_functions(kernel.cubin()).empty();
  run(original, Data::kSaved);
  stage_.memory.keep_as_after(original.variables());
  check_accesses(kernel, check_on_saved_data(kernel, check), check);
  if (candidate.may_race) check.race = Race::kNone;
  for (const Data data : other_data_) {
    if (!check.may_be_rounding()) break;
    run(original, data);
    stage_.memory.keep_as_after(original.variables());
    check.data.push_back(data);
    run(kernel, data);
    // Rounding that does no harm on the program's data may do much on data that is far from it.
    const Compared compared =
        compare(kernel, data, data == Data::kWide && !check.differences.empty());
    std::ranges::copy(compared.differences, std::back_inserter(check.differences));
    add(check.stray, compared.in_gaps);
  }
}

}  // namespace bwprobe::replay
