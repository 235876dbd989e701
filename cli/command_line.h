#pragma once

#include <string>
#include <vector>

#include "cli/commands.h"
#include "cli/config.h"

// The commands and their flags. The help, the man page and completion all come from these.

namespace bwprobe::cli {

struct Invocation {
  int (*command)(const Options&) = nullptr;  // Null if the arguments were answered, as with help.
  Options options;
  int status = kDiagnosed;  // Of that answer.
};

// Throws InputError.
Invocation parse_command_line(std::vector<std::string> arguments);

// Each default is checked by its own flag, whether or not this command needs it.
Options defaults_in(const Config& config);

}  // namespace bwprobe::cli
