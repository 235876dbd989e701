#include "analyzers/analysis.h"
#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

TEST(MemoryLatency, NamesAStoreThatMayAlias) {
  expect_kernel_twins("patterns/sensor_calibrate", "memory-latency", 0.1);
  const Diagnosis diagnosis = recorded("patterns/sensor_calibrate.bad");
  EXPECT_THAT(evidence(diagnosis), HasSubstr("might write the same memory"));
  EXPECT_LT(measured(diagnosis, "in_flight_bytes"), measured(diagnosis, "needed_bytes"));
}

TEST(MemoryLatency, NamesAChainOfLoads) {
  EXPECT_THAT(evidence(recorded("ladders/spmv.2")), HasSubstr("has brought its address"));
}

TEST(MemoryLatency, IsSilentOnceTheLoadsAreBatched) {
  EXPECT_THAT(said(recorded("ladders/spmv.3")), Not(HasSubstr("memory-latency")));
}

TEST(MemoryLatency, BatchesNoChainsOfUnevenLength) {
  const auto with = [](Carried carried, std::uint64_t share_of_lanes) {
    Capture capture = recorded_capture("patterns/marker_counts.bad");
    for (StallSample& sample : capture.stall_samples) {
      for (Op& op : sample.outline)
        op.carried = op.carried == Carried::kUnknown ? op.carried : carried;
    }
    for (AddressSample& sample : capture.address_samples) {
      for (WarpTrace& warp : sample.warps) {
        for (InstructionTrace& trace : warp.traces) trace.active_lanes /= share_of_lanes;
      }
    }
    return said(Analysis(capture).diagnose());
  };
  EXPECT_THAT(with(Carried::kRecurrence, 1), HasSubstr("memory-latency"));
  EXPECT_THAT(with(Carried::kTotal, 3), HasSubstr("memory-latency"));
  EXPECT_THAT(with(Carried::kRecurrence, 3), Not(HasSubstr("memory-latency")));
}

}  // namespace
}  // namespace bwprobe::test
