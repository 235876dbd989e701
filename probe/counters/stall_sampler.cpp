#include "probe/counters/stall_sampler.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <utility>

#include "probe/cuda/check.h"

#define BWPROBE_SAMPLING(action, ...)                                                        \
  call_with(cuptiPCSampling##action,                                                         \
            CUpti_PCSampling##action##Params{                                                \
                .size = CUpti_PCSampling##action##ParamsSize, .ctx = context_, __VA_ARGS__}, \
            "cuptiPCSampling" #action)

namespace bwprobe::probe {
namespace {

constexpr std::size_t kInstructionsAtOnce = 2048;
constexpr std::size_t kHardwareBufferBytes = 32 << 20;
// At 2^5 cycles, an H200 drops three samples in four.
constexpr int kShortestPeriod = 8;
// Each takes 30 ns to read, and another period takes 120 ms to set.
constexpr double kWantedSamples = 200'000;
constexpr double kFewestSamples = 4000;
constexpr double kMostSamples = 2'000'000;

// Empty for the counts that are parts or sums of the others.
std::optional<Stall> stall_named(std::string_view name) {
  constexpr std::string_view kPrefix = "smsp__pcsamp_warps_issue_stalled_";
  // In the order of Stall.
  constexpr auto kNames = std::to_array<std::string_view>(
      {"misc", "selected", "not_selected", "wait", "math_pipe_throttle", "long_scoreboard",
       "short_scoreboard", "lg_throttle", "mio_throttle", "tex_throttle", "drain", "barrier",
       "membar", "sleeping", "branch_resolving", "no_instructions", "imc_miss", "dispatch_stall",
       "warpgroup_arrive"});
  if (!name.starts_with(kPrefix) || name.ends_with("_not_issued")) return std::nullopt;
  const auto* const found = std::ranges::find(kNames, name.substr(kPrefix.size()));
  return found == kNames.end() ? Stall::kOther : static_cast<Stall>(found - kNames.begin());
}

}  // namespace

StallSampler::Buffer::Buffer(std::size_t reasons)
    : counts(kInstructionsAtOnce * reasons),
      instructions(kInstructionsAtOnce),
      data{.size = sizeof data,
           .collectNumPcs = kInstructionsAtOnce,
           .pPcData = instructions.data()} {
  for (std::size_t i = 0; i < kInstructionsAtOnce; ++i)
    instructions[i] = {.size = sizeof instructions[i], .stallReason = &counts[i * reasons]};
}

StallSampler::StallSampler(CUcontext context, const Device& device)
    : context_(context), sm_cycles_per_ns_(device.sm_count * device.cycles_per_ns()) {
  BWPROBE_SAMPLING(Enable);
  std::size_t count = 0;
  BWPROBE_SAMPLING(GetNumStallReasons, .numStallReasons = &count);
  std::vector<std::uint32_t> indices(count);
  std::vector<std::array<char, CUPTI_STALL_REASON_STRING_SIZE>> texts(count);
  std::vector<char*> names(count);
  std::ranges::transform(texts, names.begin(), [](auto& text) { return text.data(); });
  BWPROBE_SAMPLING(GetStallReasons, .numStallReasons = count, .stallReasonIndex = indices.data(),
                   .stallReasons = names.data());
  for (std::size_t i = 0; i < count; ++i) {
    if (const std::optional<Stall> stall = stall_named(names[i])) stalls_[indices[i]] = *stall;
  }
  buffer_.emplace(count);
  unapplied_ = {
      {.attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_HARDWARE_BUFFER_SIZE,
       .attributeData = {.hardwareBufferSizeData = {kHardwareBufferBytes}}},
      {.attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_ENABLE_START_STOP_CONTROL,
       .attributeData = {.enableStartStopControlData = {1}}},
      {.attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_DATA_BUFFER,
       .attributeData = {.samplingDataBufferData = {&leftovers_.emplace(count).data}}},
      {.attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_WORKER_THREAD_PERIODIC_SLEEP_SPAN,
       .attributeData = {.workerThreadPeriodicSleepSpanData = {1}}}};
}

void StallSampler::configure(std::vector<CUpti_PCSamplingConfigurationInfo> attributes) {
  CUpti_PCSamplingConfigurationInfoParams parameters{
      .size = CUpti_PCSamplingConfigurationInfoParamsSize,
      .ctx = context_,
      .numAttributes = attributes.size(),
      .pPCSamplingConfigurationInfo = attributes.data()};
  BWPROBE_CUPTI(cuptiPCSamplingSetConfigurationAttribute, &parameters);
}

void StallSampler::choose_period(Time time) {
  constexpr int kLongestPeriod = 31;
  const double cycles = static_cast<double>(time) * sm_cycles_per_ns_;
  const double samples = std::ldexp(cycles, -period_);
  const int best =
      std::clamp(std::ilogb(cycles / kWantedSamples + 1), kShortestPeriod, kLongestPeriod);
  if (best == period_ || (period_ != 0 && samples >= kFewestSamples && samples <= kMostSamples))
    return;
  period_ = best;
  unapplied_.push_back(
      {.attributeType = CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD,
       .attributeData = {.samplingPeriodData = {static_cast<std::uint32_t>(period_)}}});
  configure(std::exchange(unapplied_, {}));
}

StallSample StallSampler::sample(const LaunchKey& key, const std::vector<LinkedFunction>& functions,
                                 Time time, const std::function<void()>& launch) {
  choose_period(time);
  BWPROBE_SAMPLING(Start);
  launch();
  BWPROBE_SAMPLING(Stop);
  StallSample sample{key};
  std::map<std::pair<std::uint64_t, Stall>, std::uint64_t> counts;
  const CUpti_PCSamplingData& data = buffer_->data;
  do {
    BWPROBE_SAMPLING(GetData, .pcSamplingData = &buffer_->data);
    // CUPTI (13.0) takes a function that was compiled apart for the driver's, and only counts it.
    sample.in_callees += data.nonUsrKernelsTotalSamples;
    for (const CUpti_PCSamplingPCData& at : std::span(data.pPcData, data.totalNumPcs)) {
      const auto function = std::ranges::find(
          functions, std::string_view(at.functionName != nullptr ? at.functionName : ""),
          &LinkedFunction::name);
      for (const auto& [index, samples] : std::span(at.stallReason, at.stallReasonCount)) {
        const auto stall = stalls_.find(index);
        if (stall == stalls_.end()) continue;
        (function == functions.end()
             ? sample.in_callees
             : counts[{(function->offset + at.pcOffset) / kOpBytes, stall->second}]) += samples;
      }
    }
  } while (data.totalNumPcs > 0);
  for (const auto& [at, samples] : counts)
    sample.counts.push_back({static_cast<std::uint32_t>(at.first), at.second, samples});
  return sample;
}

}  // namespace bwprobe::probe
