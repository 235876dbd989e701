#include "analyzers/compare/pairing.h"

#include <fmt/format.h>

#include "analyzers/compare/matcher.h"
#include "analyzers/text/operations.h"
#include "capture/error.h"
#include "text/names.h"

namespace bwprobe {
namespace {

constexpr double kSameBytes = 1.05;

// The rows of one function.
struct Kernel {
  std::vector<const KernelRow*> rows;  // In the order of their first launches.
  const KernelRow* heaviest = nullptr;
  std::size_t position = 0;  // Among the kernels, in that order too.
};

std::vector<Kernel> kernels_of(const std::vector<KernelRow>& rows) {
  std::vector<const KernelRow*> in_order = addresses_of(rows);
  std::ranges::stable_sort(in_order, {}, &KernelRow::first_launch);
  std::vector<Kernel> kernels;
  std::map<std::string_view, std::size_t> index_of;
  for (const KernelRow* row : in_order) {
    const auto [entry, is_new] = index_of.try_emplace(row->full_name, kernels.size());
    if (is_new) kernels.push_back({{}, row, kernels.size()});
    Kernel& kernel = kernels[entry->second];
    kernel.rows.push_back(row);
    if (row->total_time > kernel.heaviest->total_time) kernel.heaviest = row;
  }
  return kernels;
}

const Kernel* take_named(std::vector<const Kernel*>& kernels, const std::string& name,
                         const char* side) {
  std::vector<const Kernel*> found;
  std::ranges::copy_if(kernels, std::back_inserter(found), [&](const Kernel* kernel) {
    const KernelRow& row = *kernel->heaviest;
    return row.full_name == name || is_called(row.name, row.operation, name);
  });
  if (found.size() != 1) {
    throw InputError(
        found.empty() ? fmt::format("no kernel {} the change is left that is named {}", side, name)
                      : fmt::format("{} names {} kernels {} the change; give one "
                                    "in full, such as {}",
                                    name, found.size(), side, found[0]->heaviest->full_name));
  }
  std::erase(kernels, found[0]);
  return found[0];
}

// Kernels whose bytes lie within a few percent of one another's get the same number. Those
// that were not sampled each get their own, since nothing shows them to be alike.
std::map<const Kernel*, std::size_t> classes_by_bytes(const Matcher<Kernel>& matcher) {
  std::vector<const Kernel*> all = matcher.before;
  all.insert(all.end(), matcher.after.begin(), matcher.after.end());
  const auto bytes = [](const Kernel* k) { return k->heaviest->useful_bytes.value_or(0); };
  std::ranges::stable_sort(all, {}, bytes);
  std::map<const Kernel*, std::size_t> classes;
  for (std::size_t i = 0; i < all.size(); ++i) {
    const bool joins = i > 0 && bytes(all[i]) < kSameBytes * bytes(all[i - 1]);
    classes[all[i]] = joins ? classes[all[i - 1]] : i;
  }
  return classes;
}

void match_renamed(Matcher<Kernel>& matcher) {
  const std::map<const Kernel*, std::size_t> classes = classes_by_bytes(matcher);
  matcher.match([&](const Kernel& k) { return classes.at(&k); }, one_each);
  matcher.match(
      [&](const Kernel& k) {
        const KernelRow& row = *k.heaviest;
        return std::tuple(classes.at(&k), row.grid, row.block, row.registers, row.shared_bytes,
                          row.launches);
      },
      one_each);
  if (one_each(matcher.before.size(), matcher.after.size()))
    matcher.match([](const Kernel& k) { return k.position; }, one_each);
}

void add_unpaired(std::vector<KernelChange>& changes, const std::vector<const KernelRow*>& before,
                  const std::vector<const KernelRow*>& after) {
  for (const KernelRow* row : before) changes.push_back({.before = *row});
  for (const KernelRow* row : after) changes.push_back({.after = *row});
}

std::uint64_t launches_in_shape_of(const KernelRow& wanted, const Kernel& kernel) {
  std::uint64_t launches = 0;
  for (const KernelRow* row : kernel.rows)
    launches += row->grid == wanted.grid && row->block == wanted.block ? row->launches : 0;
  return launches;
}

// Whether each side's main launch shape is at most a warm-up on the other side.
bool has_new_main_shape(const Kernel& before, const Kernel& after) {
  constexpr std::uint64_t kFarFewer = 5;
  const auto is_gone = [](const Kernel& from, const Kernel& in) {
    return kFarFewer * launches_in_shape_of(*from.heaviest, in) < from.heaviest->launches;
  };
  return is_gone(before, after) && is_gone(after, before) &&
         before.heaviest->range == after.heaviest->range;
}

void add_rows(std::vector<KernelChange>& changes, const Kernel& before, const Kernel& after,
              Pairing pairing) {
  Matcher<KernelRow> rows{before.rows, after.rows};
  const auto is_heaviest = [&](const KernelRow& r) {
    return &r == before.heaviest || &r == after.heaviest;
  };
  rows.match([](const KernelRow& r) { return std::tie(r.range, r.grid, r.block, r.launches); },
             any_number);
  // A shape that is left over from a loop must not be taken for that loop.
  if (has_new_main_shape(before, after)) rows.match(is_heaviest, one_each);
  rows.match([](const KernelRow& r) { return std::tie(r.range, r.grid, r.block); }, any_number);
  rows.match([](const KernelRow& r) { return r.range; }, same_number);
  rows.match([](const KernelRow&) { return 0; }, same_number);
  rows.match([](const KernelRow& r) { return std::tie(r.grid, r.block); }, same_number);
  rows.match(is_heaviest, one_each);
  for (const auto& [old_row, new_row] : rows.pairs)
    changes.push_back({*old_row, *new_row, pairing});
  add_unpaired(changes, rows.before, rows.after);
}

}  // namespace

std::vector<KernelChange> pair_kernels(const std::vector<KernelRow>& before,
                                       const std::vector<KernelRow>& after,
                                       const std::vector<NamedPair>& pairs) {
  const std::vector<Kernel> old_kernels = kernels_of(before);
  const std::vector<Kernel> new_kernels = kernels_of(after);
  Matcher<Kernel> matcher{addresses_of(old_kernels), addresses_of(new_kernels)};
  std::vector<KernelChange> changes;
  const auto settle = [&](Pairing pairing) {
    for (const auto& [old_kernel, new_kernel] : matcher.pairs)
      add_rows(changes, *old_kernel, *new_kernel, pairing);
    matcher.pairs.clear();
  };

  for (const NamedPair& pair : pairs) {
    const Kernel* old_kernel = take_named(matcher.before, pair.before, "before");
    matcher.pairs.emplace_back(old_kernel, take_named(matcher.after, pair.after, "after"));
  }
  settle(Pairing::kByUser);
  matcher.match([](const Kernel& k) { return k.heaviest->full_name; }, one_each);
  matcher.match([](const Kernel& k) { return k.heaviest->name; }, one_each);
  matcher.match([](const Kernel& k) { return bare_name(k.heaviest->name); }, one_each);
  settle(Pairing::kByName);
  match_renamed(matcher);
  settle(Pairing::kAsRenamed);

  for (const Kernel* kernel : matcher.before) add_unpaired(changes, kernel->rows, {});
  for (const Kernel* kernel : matcher.after) add_unpaired(changes, {}, kernel->rows);
  return changes;
}

}  // namespace bwprobe
