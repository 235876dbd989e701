# A target of its own, because -G and -lineinfo exclude each other.
add_library(bwprobe-gallery-debug-kernel OBJECT problems/complex_copy_debug.cu)
target_compile_options(bwprobe-gallery-debug-kernel PRIVATE -G -g)
target_link_libraries(bwprobe-gallery-debug-kernel PRIVATE bwprobe::library)

add_executable(bwprobe-gallery
  main.cpp
  families.cpp
  harness/data.cu
  harness/error.cpp
  harness/range.cpp
  harness/run.cpp
  harness/timing.cpp
  problems/bitwise_and.cu
  problems/complex_copy.cu
  problems/complex_copy_cold.cu
  problems/copy_width.cu
  problems/scale.cu
  problems/tile_transform.cu
  lessons/alloc_in_loop.cu
  lessons/atomic_sum.cu
  lessons/baked_size.cu
  lessons/bank_conflict.cu
  lessons/cache_resident.cu
  lessons/cleared_output.cu
  lessons/constant_table.cu
  lessons/copy_back.cu
  lessons/double_literals.cu
  lessons/gather.cu
  lessons/host_memory.cu
  lessons/idle_blocks.cu
  lessons/index_division.cu
  lessons/indexed_array.cu
  lessons/managed_memory.cu
  lessons/many_launches.cu
  lessons/misaligned.cu
  lessons/one_queue.cu
  lessons/pageable_upload.cu
  lessons/read_back.cu
  lessons/register_spill.cu
  lessons/repeated_read.cu
  lessons/round_trip.cu
  lessons/shared_memory_hog.cu
  lessons/small_copies.cu
  lessons/small_grid.cu
  lessons/struct_fields.cu
  lessons/swapped_indices.cu
  lessons/tail_wave.cu
  lessons/timed_flush.cu
  lessons/tiny_blocks.cu
  lessons/two_passes.cu
  lessons/uneven_work.cu
  lessons/warp_divergence.cu
  lessons/wrong_stream.cu)

# Optimised in every build type. Device code is -O3 by default, and nvcc rejects a second -O.
target_compile_options(bwprobe-gallery PRIVATE -g
  $<$<COMPILE_LANGUAGE:CXX>:-O3>
  "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-O3;-lineinfo;--extended-lambda>")
# Thrust would otherwise open ranges of its own inside the gallery's.
target_compile_definitions(bwprobe-gallery PRIVATE CCCL_DISABLE_NVTX)
target_link_libraries(bwprobe-gallery PRIVATE
  bwprobe-gallery-debug-kernel bwprobe::library CUDA::cudart_static fmt::fmt-header-only
  ${CMAKE_DL_LIBS})
set_target_properties(bwprobe-gallery PROPERTIES CUDA_RUNTIME_LIBRARY Static)
