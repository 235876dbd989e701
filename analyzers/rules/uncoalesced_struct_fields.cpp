#include "analyzers/rules/uncoalesced.h"

namespace bwprobe::rules {

std::optional<Cause> uncoalesced_struct_fields(const KernelProfile& kernel) {
  auto found =
      uncoalesced_with(kernel, AccessShape::kStructFields, "uncoalesced access to struct fields");
  if (!found) return std::nullopt;
  const std::uint64_t used = found->pattern->thread_bytes;
  if (used >= found->stride && !found->pattern->names_a_member) {
    // Addresses cannot tell a small struct from neighbouring elements of a plain array, and the two
    // have one fix. Where the caches hide the waste there is nothing to say.
    if (kernel.is_at_ceiling()) return std::nullopt;
    // Wider accesses than the thread's bytes need fewer threads, and so fewer blocks.
    if (found->stride < kWidestAccess) {
      found->cause.relief = {.gives_threads_more = true};
    } else {
      found->cause.relief.only_partly = {Resource::kBlockStarts};
    }
    found->cause.finding.title = fmt::format("piecemeal access in {}", kernel.name);
    return found->finish(
        fmt::format(
            "Each thread {}s {} adjacent bytes, {} at a time, so each {} uses a part of its "
            "sectors.",
            found->access, found->stride, found->pattern->worst.instruction->width, found->access),
        found->stride % kWidestAccess == 0 || kWidestAccess % found->stride == 0
            ? "move 16 bytes at a time, as a vector type or one that is declared with alignas(16)."
            : "give neighbouring threads neighbouring elements, if need be by way of shared "
              "memory.");
  }
  if (used >= found->stride) {
    return found->finish(fmt::format("Each thread {}s its {}-byte struct one field at a time, so "
                                     "each {} is spread over the whole array.",
                                     found->access, found->stride, found->access),
                         "keep each field in an array of its own, or align the struct to 16 bytes "
                         "and move it whole.");
  }
  // Otherwise a thread may have several records, as in Triton.
  const std::string whole = found->pattern->names_a_member
                                ? fmt::format("its {}-byte struct", found->stride)
                                : fmt::format("every {}", found->stride);
  return found->finish(
      fmt::format("Each thread {}s {} bytes of {}, and the fields in between are moved with them.",
                  found->access, used, whole),
      "keep each field in an array of its own.");
}

}  // namespace bwprobe::rules
