#pragma once

#include "probe/checks/other_data.h"
#include "probe/checks/tracer.h"

// The passes over a buffer's values on the GPU. Each waits for its result.

namespace bwprobe::replay {

// A part of a buffer that lies in one region, and is small enough for one block.
struct Chunk {
  std::uint64_t address;  // In the program.
  std::uint64_t size;
  std::uint64_t offset;  // In the copies of the memory.
};

// The values of one type in a buffer.
struct Values {
  const Chunk* chunks;  // On the GPU.
  std::uint32_t count;
  std::uint64_t shift;  // From an address in the program to that in the kernel's module.
  std::uint64_t start;
  NumberType type;
  NumberType declared;
  SavedBuffer::TypedBy typed_by;
  bool is_unseen;  // All of them count as read and written.
  Marks marks;
  const char* after;
};

// A mask of the buffer's types. It pays no heed to `values.type`.
unsigned types_in(const Values& values);
Survey survey_of(const Values& values);
void vary(const Values& values, const Variation& variation, std::uint64_t seed);
// Makes NaNs of the floats that the original does not touch, so that an edit which multiplies one
// by 0 shows.
void spoil_untouched(const Values& values);

// Of the finite values that the original writes, or else the edit.
struct Totals {
  std::uint64_t count = 0;
  std::uint64_t not_finite = 0;
  std::uint64_t whole_sum = 0;  // Of their bits, which is exact.
  double sum = 0;
  double squares = 0;
  double size = 0;            // Their root mean square, unless a few huge ones make that.
  std::uint64_t changed = 0;  // Of all values: the finite ones that are not as in `after`.
};
enum class Writer : bool { kOriginal, kEdit };
Totals totals_of(const Values& values, Writer writer);

struct Allowance {
  bool is_given = false;
  double relative = 0;
  double absolute = 0;
  double size = 0;
  // Then no value counts as smaller than `size`, a zero's sign does not count, and what the
  // original makes of data outside its domain does not either.
  bool is_for_other_data = false;
  bool takes_any_number = false;  // Then only a NaN or an infinity differs.

  BWPROBE_ANYWHERE bool covers(double found, double expected) const {
    return is_given &&
           (relative_error(found, expected, is_for_other_data ? size : 0) <= relative ||
            fabs(found - expected) <= absolute || (std::isnan(found) && std::isnan(expected)));
  }
};
// Against `after`. It sets the counts, the errors and the mismatches, and adds to the digest.
void compare(const Values& values, const Allowance& allowance, Difference& difference,
             std::uint64_t& digest);

// Of all the buffer's types. A store that puts back what was read counts as none, if
// `is_updated_in_place`.
struct AccessChanges {
  Missteps stray;
  Missteps unwritten;
  Missteps unread;
  Missteps overread;
};
AccessChanges compare_accesses(const Values& values, bool is_updated_in_place);

// The bytes of these chunks that do not hold the filler.
Missteps changes_in_gaps(const Chunk* chunks, std::uint32_t count);

// So that a kernel which reads shared memory before it writes it finds nothing of use there.
void spoil_shared_memory(std::uint32_t sm_count);

}  // namespace bwprobe::replay
