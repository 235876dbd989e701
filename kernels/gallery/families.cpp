#include "kernels/gallery/families.h"

namespace bwprobe::gallery {

std::vector<Family> all_families() {
  return {
      complex_copy_family(),    bitwise_and_family(),
      scale_family(),           copy_width_family(),
      tile_transform_family(),  wrong_stream_family(),
      cache_resident_family(),  swapped_indices_family(),
      struct_fields_family(),   gather_family(),
      misaligned_family(),      bank_conflict_family(),
      register_spill_family(),  indexed_array_family(),
      atomic_sum_family(),      shared_memory_hog_family(),
      small_grid_family(),      tiny_blocks_family(),
      tail_wave_family(),       warp_divergence_family(),
      pageable_upload_family(), round_trip_family(),
      many_launches_family(),   alloc_in_loop_family(),
      managed_memory_family(),  repeated_read_family(),
      host_memory_family(),     constant_table_family(),
      index_division_family(),  double_literals_family(),
      uneven_work_family(),     idle_blocks_family(),
      read_back_family(),       small_copies_family(),
      one_queue_family(),       baked_size_family(),
      timed_flush_family(),     two_passes_family(),
      copy_back_family(),       cleared_output_family(),
  };
}

}  // namespace bwprobe::gallery
