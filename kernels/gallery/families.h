#pragma once

#include <vector>

#include "kernels/gallery/harness/family.h"

namespace bwprobe::gallery {

// Every family, in the order in which they run.
std::vector<Family> all_families();

// problems/: five questions from public forums, with every variant that their threads tried.
Family complex_copy_family();
Family bitwise_and_family();
Family scale_family();
Family copy_width_family();
Family tile_transform_family();

// lessons/: a broken and a fixed variant for each finding that those leave out.
Family wrong_stream_family();
Family cache_resident_family();
Family swapped_indices_family();
Family struct_fields_family();
Family gather_family();
Family misaligned_family();
Family bank_conflict_family();
Family register_spill_family();
Family indexed_array_family();
Family atomic_sum_family();
Family shared_memory_hog_family();
Family small_grid_family();
Family tiny_blocks_family();
Family tail_wave_family();
Family warp_divergence_family();
Family pageable_upload_family();
Family round_trip_family();
Family many_launches_family();
Family alloc_in_loop_family();
Family managed_memory_family();
Family repeated_read_family();
Family host_memory_family();
Family constant_table_family();
Family index_division_family();
Family double_literals_family();
Family uneven_work_family();
Family idle_blocks_family();
Family read_back_family();
Family small_copies_family();
Family one_queue_family();
Family baked_size_family();
Family timed_flush_family();
Family two_passes_family();
Family copy_back_family();
Family cleared_output_family();

}  // namespace bwprobe::gallery
