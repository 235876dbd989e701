// Every rule, in order of precedence. A rule's id is its name with hyphens; it has a source file of
// that name here, a page in docs/findings and a test in tests/rules.
//
// No include guard: each user defines the two macros.

// A false number is put down to the first of these that finds a fault in its span.
PROGRAM_RULE(launch_failed)
PROGRAM_RULE(out_of_bounds)
PROGRAM_RULE(timer_before_sync)
PROGRAM_RULE(event_wrong_stream)
PROGRAM_RULE(debug_build)
PROGRAM_RULE(no_memory_traffic)
PROGRAM_RULE(cold_timing)
PROGRAM_RULE(cache_resident)
PROGRAM_RULE(bandwidth_miscounted)

PROGRAM_RULE(managed_memory_faults)
PROGRAM_RULE(transfer_bound)
PROGRAM_RULE(pageable_transfer)
PROGRAM_RULE(alloc_in_loop)
PROGRAM_RULE(launch_bound)

// A kernel gets one of these: the first that explains most of what can be gained. What follows the
// name fills in a KernelRule.
// clang-format off
KERNEL_RULE(host_memory_access, .lowers = {kPcie, kL2})
KERNEL_RULE(idle_blocks, .lowers = kBookkeeping | Resources{kBlockStarts, kL1, kConstant})
KERNEL_RULE(atomic_contention, .lowers = kMemoryPath | kBookkeeping | Resources{kAtomics})
KERNEL_RULE(divergent_constant, .lowers = kBookkeeping | Resources{kConstant}, .needs_counters = true)
KERNEL_RULE(double_precision, .lowers = kArithmetic | Resources{kConstant}, .needs_counters = true)
KERNEL_RULE(uncoalesced_row_per_thread, .lowers = kLayout | Resources{kBlockStarts})
KERNEL_RULE(uncoalesced_struct_fields, .lowers = kLayout | Resources{kBlockStarts})
KERNEL_RULE(uncoalesced_strided, .lowers = kLayout)
KERNEL_RULE(uncoalesced_scattered, .lowers = kLayout)
KERNEL_RULE(uncoalesced_access, .lowers = kLayout)
KERNEL_RULE(local_memory, .lowers = kMemoryPath | kBookkeeping)
KERNEL_RULE(bank_conflict, .lowers = {kL1})
KERNEL_RULE(partial_warp_block, .lowers = kArithmetic | Resources{kBlockStarts, kL1, kL2, kConstant}, .is_about_the_grid = true)
KERNEL_RULE(small_grid, .is_about_the_grid = true,
            .fix_in_triton = "lower BLOCK, or split the work along another axis, for more programs.")
KERNEL_RULE(tail_wave, .is_about_the_grid = true)
KERNEL_RULE(load_imbalance, .needs_counters = true)
KERNEL_RULE(repeated_read, .lowers = kMemoryPath | kBookkeeping,
            .fix_in_triton = "make BLOCK a whole row, with more num_warps, and load it once.")
KERNEL_RULE(integer_division, .lowers = kBookkeeping | Resources{kSpecialFunction, kFloat, kConstant}, .needs_counters = true)
KERNEL_RULE(low_occupancy, .lowers = {kBlockStarts}, .is_about_the_grid = true,
            .fix_in_triton = "raise BLOCK if it is small; otherwise raise num_warps, or lower num_stages.")
KERNEL_RULE(warp_divergence, .lowers = kArithmetic | kMemoryPath | Resources{kBlockStarts, kConstant}, .needs_counters = true)
KERNEL_RULE(redundant_staging, .lowers = kBookkeeping | Resources{kL1})
KERNEL_RULE(misaligned_access, .lowers = kMemoryPath)
KERNEL_RULE(narrow_access, .lowers = kBookkeeping | Resources{kL1, kL2, kBlockStarts, kConstant},
            .fix_in_triton = "raise BLOCK or lower num_warps, until each thread has 16 bytes or more.")
// clang-format on
