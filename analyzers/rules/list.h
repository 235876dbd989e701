// Every rule, in order of precedence. A rule's id is its name with hyphens; it has a source file of
// that name here, a page in docs/findings and a test in tests/rules.
//
// What follows a name fills in its descriptor, in registry.h. No include guard: each user defines
// the two macros.

// A false number is put down to the first of these that finds a fault in its span.
PROGRAM_RULE(launch_failed, .needs_addresses = false)
PROGRAM_RULE(out_of_bounds, .needs_addresses = true)
PROGRAM_RULE(timer_before_sync, .needs_addresses = false)
PROGRAM_RULE(event_wrong_stream, .needs_addresses = false)
PROGRAM_RULE(debug_build, .needs_addresses = false)
PROGRAM_RULE(no_memory_traffic, .needs_addresses = false)
PROGRAM_RULE(recompile_in_loop, .needs_addresses = false)
PROGRAM_RULE(cold_timing, .needs_addresses = false)
PROGRAM_RULE(flush_in_timer, .needs_addresses = true)
PROGRAM_RULE(cache_resident, .needs_addresses = true)
PROGRAM_RULE(bandwidth_miscounted, .needs_addresses = false)

PROGRAM_RULE(managed_memory_faults, .needs_addresses = false)
PROGRAM_RULE(transfer_bound, .needs_addresses = false)
PROGRAM_RULE(pageable_transfer, .needs_addresses = false)
PROGRAM_RULE(alloc_in_loop, .needs_addresses = false)
PROGRAM_RULE(small_copies, .needs_addresses = false)
PROGRAM_RULE(sync_in_loop, .needs_addresses = false)
PROGRAM_RULE(launch_bound, .needs_addresses = false)

// A step's work is avoidable for the first of these that says so, so their savings add up.
PROGRAM_RULE(dead_store, .needs_addresses = true, .is_about_the_step = true)
PROGRAM_RULE(needless_copy, .needs_addresses = true, .is_about_the_step = true)
PROGRAM_RULE(unfused_kernels, .needs_addresses = true, .is_about_the_step = true)

// A kernel gets one of these: the first that explains most of what can be gained.
// clang-format off
KERNEL_RULE(host_memory_access, .lowers = {kPcie, kL2}, .needs_addresses = true)
KERNEL_RULE(idle_blocks, .lowers = kBookkeeping | Resources{kBlockStarts, kL1, kConstant}, .is_about_the_launch = true, .needs_addresses = true)
KERNEL_RULE(atomic_contention, .lowers = kLayout, .needs_addresses = true,
            .fix_for_caller = "many updates go to one element: sort by index and reduce each run, or use a reduction")
KERNEL_RULE(divergent_constant, .lowers = kBookkeeping | Resources{kConstant}, .needs_addresses = true, .needs_counters = true)
KERNEL_RULE(double_precision, .lowers = kBookkeeping | Resources{kDouble, kSpecialFunction, kConstant}, .needs_addresses = true, .needs_counters = true,
            .fix_in_triton = "if a float's precision will do, keep the values and the scalar arguments in tl.float32.")
KERNEL_RULE(uncoalesced_row_per_thread, .lowers = kLayout | Resources{kBlockStarts},
            .fix_in_triton = kRunAlongAdjacent, .fix_for_caller = kStoreAdjacent)
KERNEL_RULE(uncoalesced_struct_fields, .lowers = kLayout | Resources{kBlockStarts},
            .fix_in_triton = kRunAlongAdjacent, .fix_for_caller = kStoreAdjacent)
KERNEL_RULE(uncoalesced_strided, .lowers = kLayout,
            .fix_in_triton = kRunAlongAdjacent, .fix_for_caller = kStoreAdjacent)
KERNEL_RULE(uncoalesced_scattered, .lowers = kLayout,
            .fix_for_caller = "sort the indices, or reorder the data, so that neighbouring indices are close")
KERNEL_RULE(uncoalesced_access, .lowers = kLayout, .fix_for_caller = kStoreAdjacent)
KERNEL_RULE(local_memory, .lowers = kMemoryPath,
            .fix_in_triton = "lower BLOCK or raise num_warps, so that each thread holds fewer elements.")
KERNEL_RULE(bank_conflict, .lowers = {kL1})
KERNEL_RULE(partial_warp_block, .lowers = kArithmetic | Resources{kBlockStarts, kL1, kL2, kConstant}, .is_about_the_launch = true)
KERNEL_RULE(small_grid, .is_about_the_grid = true, .is_about_the_launch = true,
            .fix_in_triton = "lower BLOCK, or split the work along another axis, for more programs.")
KERNEL_RULE(tail_wave, .is_about_the_grid = true, .is_about_the_launch = true)
KERNEL_RULE(load_imbalance, .needs_counters = true)
KERNEL_RULE(repeated_read, .lowers = kMemoryPath | kBookkeeping, .needs_addresses = true,
            .fix_in_triton = "make BLOCK a whole row, with more num_warps, and load it once.")
KERNEL_RULE(integer_division, .lowers = kBookkeeping | Resources{kSpecialFunction, kFloat, kConstant}, .needs_addresses = true, .needs_counters = true,
            .fix_in_triton = "make the divisor a tl.constexpr, or take the indices from a second axis of the grid.")
KERNEL_RULE(low_occupancy, .lowers = {kBlockStarts}, .is_about_the_launch = true,
            .fix_in_triton = "raise BLOCK if it is small; otherwise raise num_warps, or lower num_stages.")
KERNEL_RULE(warp_divergence, .lowers = kArithmetic | kMemoryPath | Resources{kBlockStarts, kConstant}, .needs_counters = true)
KERNEL_RULE(redundant_staging, .lowers = {kL1}, .needs_addresses = true)
KERNEL_RULE(misaligned_access, .lowers = kMemoryPath, .needs_addresses = true,
            .fix_for_caller = "let the array, slice or row begin at a multiple of 128 bytes; pad the rows if need be")
KERNEL_RULE(narrow_access, .lowers = kBookkeeping | Resources{kL1, kL2, kBlockStarts, kConstant}, .needs_addresses = true,
            .fix_in_triton = "raise BLOCK or lower num_warps, until each thread has 16 bytes or more.")
// clang-format on
