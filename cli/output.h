#pragma once

#include <string>
#include <string_view>

#include "capture/capture.h"
#include "cli/options.h"

// Where a report or a capture goes, and in which format.

namespace bwprobe::cli {

// --format, or what the output file's extension implies, or "terminal".
std::string format_of(const Options& options);
// Without a trailing slash.
std::string link_base_of(const Options& options);
bool wants_colour(const Options& options);
// In characters; 0 if the report goes where lines can be any length.
std::size_t terminal_width(const Options& options);
void deliver(const Options& options, std::string_view report);
bool has_delivered();

// Throws if the report or the capture would take the place of a file that the command line names.
void refuse_to_replace_inputs(const Options& options);
// Fails now, and not after a long recording, if the file cannot be written.
void check_writable(const std::string& path);
void save(const Capture& capture, const std::string& path);

}  // namespace bwprobe::cli
