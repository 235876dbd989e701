#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "analyzers/diagnosis.h"
#include "tests/support/paths.h"

// The captures in tests/captures, which were recorded on a real GPU.

namespace bwprobe::test {

std::filesystem::path recorded_path(const std::string& name);
Capture recorded_capture(const std::string& name);
// Of all the captures in these folders, sorted.
std::vector<std::string> recorded_names(std::initializer_list<std::string> folders);

// Such as "cases/signal_energy.bad". A view can be left out, as if it had not been collected.
Diagnosis recorded(const std::string& name, std::optional<View> without = std::nullopt);
// A variant in the recordings of the gallery, such as "gather/broken:large".
Diagnosis gallery(const std::string& variant);
// The time that it printed there.
double gallery_ms(const std::string& variant);

// The rows of a tab-separated file, after its header.
std::vector<std::vector<std::string>> table_rows(const std::string& relative);

}  // namespace bwprobe::test
