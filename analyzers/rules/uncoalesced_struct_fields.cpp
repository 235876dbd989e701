#include "analyzers/rules/uncoalesced.h"

namespace bwprobe::rules {

std::optional<Cause> uncoalesced_struct_fields(const KernelProfile& kernel) {
  auto found =
      uncoalesced_with(kernel, AccessShape::kStructFields, "uncoalesced access to struct fields");
  if (!found) return std::nullopt;
  const std::uint64_t used = found->pattern->thread_bytes;
  const bool uses_all = used >= found->stride;
  return found->finish(uses_all ? fmt::format("Each thread {}s its {}-byte struct one field at a "
                                              "time, so each {} is spread over the whole array.",
                                              found->access, found->stride, found->access)
                                : fmt::format("Each thread {}s {} bytes of its {}-byte struct, and "
                                              "the fields in between are moved with them.",
                                              found->access, used, found->stride),
                       uses_all ? "keep each field in an array of its own, or align the struct to "
                                  "16 bytes and move it whole."
                                : "keep each field in an array of its own.");
}

}  // namespace bwprobe::rules
