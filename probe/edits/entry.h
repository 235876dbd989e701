#pragma once

#include <string>
#include <vector>

namespace bwprobe {

// Of the mangled `kernels` in the file that `label` names, the one that the user calls `entry` or,
// without that, the one that takes the place of `saved`. Throws InputError unless there is one.
std::string choose_entry(const std::vector<std::string>& kernels, const std::string& saved,
                         const std::string& entry, const std::string& label);

}  // namespace bwprobe
