#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <thread>

#include "capture/capture.h"
#include "probe/mapped_file.h"

namespace bwprobe::host {

// Samples the threads that call CUDA, from outside their processes: it takes none of their locks,
// and a read that goes wrong costs only that sample.
class Sampler {
 public:
  // The program is to be started after it.
  explicit Sampler(const std::filesystem::path& run_directory);
  ~Sampler();

  // Forgets the samples so far.
  void start();
  void stop() { thread_ = {}; }
  // Stops, and gives the capture's processes their samples. Their sites are not symbolized yet.
  void move_into(Capture& capture);

 private:
  class SampledProcess;

  void sample_until(const std::stop_token& stop);

  probe::MappedFile threads_;
  std::map<std::uint32_t, std::unique_ptr<SampledProcess>> processes_;
  std::jthread thread_;
};

}  // namespace bwprobe::host
