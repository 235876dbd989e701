#pragma once

#include "analyzers/analysis.h"
#include "cli/options.h"

// --kernel, --range and --source-root.

namespace bwprobe::cli {

// Throws InputError for a bad regular expression.
Selection selection_of(const Options& options);

// Throws if the selection is empty, which must not read as a clean report.
void require_a_match(const Analysis& analysis, const Selection& selection, const Options& options);

void apply_source_root(Recording& recording, const Options& options);

Diagnosis diagnose_selection(const Analysis& analysis, const Selection& selection,
                             const Options& options);

}  // namespace bwprobe::cli
