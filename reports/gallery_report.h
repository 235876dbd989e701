#pragma once

#include <string>
#include <vector>

#include "analyzers/diagnosis.h"

namespace bwprobe::reports {

struct VariantDiagnosis {
  std::string name;
  Diagnosis diagnosis;
};

std::string gallery_report(const std::vector<VariantDiagnosis>& variants);
std::string gallery_json(const std::vector<VariantDiagnosis>& variants);

}  // namespace bwprobe::reports
