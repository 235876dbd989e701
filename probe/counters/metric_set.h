#pragma once

#include <cupti_profiler_host.h>

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "capture/samples.h"

namespace bwprobe::probe {

// Our metrics as one chip names them, and their hardware configuration. Needs no GPU.
class MetricSet {
 public:
  // `availability` is CUPTI's image of the counters that this GPU lets us use, or empty for all.
  MetricSet(const char* chip, std::span<const std::uint8_t> availability);

  static bool knows_chip(const char* chip);

  [[nodiscard]] const std::vector<Metric>& metrics() const { return metrics_; }
  std::vector<const char*>& names() { return names_; }
  std::vector<std::uint8_t>& configuration() { return configuration_; }
  std::size_t passes();

  std::vector<MetricValue> evaluate(std::span<const std::uint8_t> counter_data);

 private:
  bool chip_has(const char* name);

  std::unique_ptr<CUpti_Profiler_Host_Object, void (*)(CUpti_Profiler_Host_Object*)> host_;
  std::vector<Metric> metrics_;
  std::vector<const char*> names_;
  std::vector<std::uint8_t> configuration_;
};

}  // namespace bwprobe::probe
