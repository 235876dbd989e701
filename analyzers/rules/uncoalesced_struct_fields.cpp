#include "analyzers/rules/uncoalesced.h"

namespace bwprobe::rules {
namespace {

std::optional<Cause> uncoalesced_struct_fields(const KernelProfile& kernel) {
  auto found =
      uncoalesced_with(kernel, AccessShape::kStructFields, "uncoalesced access to struct fields");
  if (!found) return std::nullopt;
  const std::uint64_t used = found->pattern->thread_bytes;
  if (used >= found->stride) return piecemeal_access(kernel, *found);
  // The same threads remain, in as many blocks.
  Relief& relief = found->cause.relief;
  relief.only_partly = relief.only_partly | Resources{Resource::kBlockStarts};
  // The stride need not be one struct: a thread may have several, as in Triton.
  return found->finish(
      fmt::format(
          "Each thread {}s {} bytes of every {}, and the fields in between are moved with them.",
          found->access, used, found->stride),
      "keep each field in an array of its own.");
}

}  // namespace

const KernelRule kUncoalescedStructFields{.id = "uncoalesced-struct-fields",
                                          .check = uncoalesced_struct_fields,
                                          .lowers = kLayout | Resources{Resource::kBlockStarts},
                                          .fix_in_triton = kRunAlongAdjacent,
                                          .fix_for_caller = kStoreAdjacent};

}  // namespace bwprobe::rules
