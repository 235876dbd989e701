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

// A kernel gets one of these: the first that explains most of what can be gained.
KERNEL_RULE(atomic_contention)
KERNEL_RULE(uncoalesced_row_per_thread)
KERNEL_RULE(uncoalesced_struct_fields)
KERNEL_RULE(uncoalesced_strided)
KERNEL_RULE(uncoalesced_scattered)
KERNEL_RULE(uncoalesced_access)
KERNEL_RULE(local_memory)
KERNEL_RULE(bank_conflict)
KERNEL_RULE(partial_warp_block)
KERNEL_RULE(small_grid)
KERNEL_RULE(tail_wave)
KERNEL_RULE(low_occupancy)
KERNEL_RULE(warp_divergence)
KERNEL_RULE(redundant_staging)
KERNEL_RULE(misaligned_access)
KERNEL_RULE(narrow_access)
