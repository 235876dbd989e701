// The account, and the advice that rests on it, on captures with stall samples.

#include "analyzers/analysis.h"
#include "analyzers/summary/program_account.h"
#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

using ::testing::MatchesRegex;

std::vector<std::string> names_with_stalls() {
  return recorded_names({"ladders", "missed", "patterns", "reported", "stalls"});
}

Diagnosis without_rules(const std::string& name) {
  Selection selection;
  for (const std::string& id : finding_ids()) selection.accepted.push_back({id});
  const Capture capture = recorded_capture(name);
  return Analysis(capture).diagnose(selection);
}

AccountRow largest_waste(const Diagnosis& diagnosis) {
  for (const ProgramCost& cost : program_account(diagnosis)) {
    if (cost.row.mechanism != Mechanism::kUsefulBytes) return cost.row;
  }
  throw std::out_of_range("all of the time is useful");
}

std::string first_line(const Diagnosis& diagnosis) {
  return std::to_string(diagnosis.findings.empty() ? largest_waste(diagnosis).location.value().line
                                                   : line_of(diagnosis));
}

TEST(Account, AddsUpToEachKernelsTime) {
  for (const std::string& name : names_with_stalls()) {
    const Diagnosis diagnosis = recorded(name);
    for (const KernelRow& kernel : diagnosis.kernels) {
      double time = 0;
      for (const AccountRow& row : kernel.account.rows) time += row.time;
      EXPECT_NEAR(time / kernel.total_time, 1, 0.01) << name << ": " << kernel.name;
    }
  }
}

TEST(Account, PutsTheFaultsLineFirstWithoutAnyRule) {
  using enum Mechanism;
  const std::vector<std::tuple<const char*, Mechanism, const char*>> faults = {
      {"stalls/signal_energy", kWastedBytes, "p[k] * p[k]"},
      {"stalls/tracer_step", kWastedBytes, "t[i].height"},
      {"stalls/image_brighten", kStartingBlocks, "liftA<<<"},
      {"stalls/matrix_flip", kSharedMemory, "tile[threadIdx.x * LD"},
      {"stalls/array_triad", kMemoryLatency, "b[i] + s * c[i]"},
      {"stalls/frame_mean", kLocalMemory, "acc[k] +="},
      {"stalls/account_totals", kIdleSms, "totalsA<<<"},
      {"stalls/air_state", kDouble, "pow("},
      {"stalls/expert_gain", kStartingBlocks, "gainA<<<"},
      {"stalls/feature_expand", kInteger, "/ pixels % channels"},
      {"stalls/host_table", kHostMemory, "v = q[i]"},
      {"stalls/rgba_copy", kStartingBlocks, "copyA<<<"},
      {"stalls/row_scale", kMemoryLatency, "x[base + k]) * s"},
      {"stalls/shrinking_sweep", kWastedBytes, "r * n + c] -="},
      {"stalls/token_probs", kWastedBytes, "top4(in[i])"},
      {"stalls/weight_unpack", kConstantMemory, "table[(w[k]"},
      {"missed/token_grads", kAtomics, "atomicAdd"},
      {"missed/head_norm", kStartingBlocks, "normA<<<"},
      {"missed/survey_answers", kMemoryLatency, "+="},
      {"missed/node_messages", kAtomics, "atomicCAS"},
      {"missed/film_grain", kWastedBytes, "curand_init"},
      {"missed/rotary_apply", kFloat, "powf"},
      {"missed/running_totals", kSharedMemory, "cell[threadIdx.x] += left"}};
  for (const auto& [name, mechanism, text] : faults) {
    const Diagnosis diagnosis = without_rules(std::string(name) + ".bad");
    ASSERT_TRUE(std::ranges::all_of(diagnosis.findings, &Finding::is_ignored)) << name;
    const AccountRow row = largest_waste(diagnosis);
    EXPECT_STREQ(names_of(row.mechanism).id, names_of(mechanism).id) << name;
    EXPECT_THAT(row.location.value().text, HasSubstr(text)) << name;
  }
}

TEST(Account, ShowsCostlyCodeWithItsCalleeAndDoesNotCallItClean) {
  EXPECT_EQ(largest_waste(recorded("missed/film_grain.bad")).callee, "curand_init");
  for (const std::string name : {"missed/film_grain", "missed/rotary_apply"}) {
    EXPECT_EQ(standing_of(recorded(name + ".bad")), Standing::kOpen) << name;
    EXPECT_EQ(standing_of(recorded(name + ".good")), Standing::kClean) << name;
  }
}

TEST(Account, NeedsNoLinesToGiveAFindingItsTime) {
  for (const std::string& name : names_with_stalls()) {
    Capture capture = recorded_capture(name);
    const bool had_alarm = !alarms(Analysis(capture).diagnose()).empty();
    // Only lines tell a library's code from the user's, and one timer from another.
    const bool needs_lines =
        name == "missed/decode_steps.good" || name == "missed/soft_clip_bench.bad";
    if (needs_lines || (!had_alarm && name.ends_with(".bad"))) continue;
    for (Site& site : capture.processes.at(0).sites) site = {};
    for (AddressSample& sample : capture.address_samples) {
      sample.entry = sample.caller = {};
      for (Instruction& instruction : sample.instructions) instruction.location = {};
      for (Instruction& instruction : sample.local_instructions) instruction.location = {};
      for (CodeSite& site : sample.code) site.location = {};
    }
    for (StallSample& sample : capture.stall_samples) sample.places.clear();
    const Diagnosis bare = Analysis(capture).diagnose();
    EXPECT_EQ(!alarms(bare).empty(), had_alarm) << name << ": " << said(bare);
  }
}

TEST(Account, DoesNotExplainALongFirstLaunchByAShortSecond) {
  const Diagnosis diagnosis = recorded("patterns/band_energy.good");
  const KernelRow& fill = diagnosis.kernels.at(1);
  ASSERT_EQ(fill.launches, 2);
  EXPECT_GT(fill.account.time_of(Mechanism::kUnknown), 0.9 * fill.total_time);
}

TEST(Account, WithoutCountersTakesNoProductForWaiting) {
  for (const std::string rung : {"sgemm.0", "sgemm.1", "sgemm.3", "sgemm.4"}) {
    const Diagnosis diagnosis = recorded("ladders/" + rung, View::kCounters);
    EXPECT_EQ(alarms(diagnosis), "") << rung;
    EXPECT_EQ(diagnosis.kernels.at(0).account.time_of(Mechanism::kMemoryLatency), 0) << rung;
  }
}

TEST(Ladders, HaveAdviceThatLeadsToALaterRung) {
  const std::map<std::string, const char*> fixes = {{"gemv_int4.0", "one warp per row"},
                                                    {"gemv_int4.1", "16 bytes a thread"},
                                                    {"gemv_int4.2", "several outputs"},
                                                    {"gemv_int4.3", "several outputs"},
                                                    {"reduce.0", "shuffles"},
                                                    {"reduce.1", "fewer blocks"},
                                                    {"reduce.2", "16 bytes a thread"},
                                                    {"sgemm.0", "several outputs"},
                                                    {"sgemm.1", "several outputs"},
                                                    {"sgemm.2", "different banks"},
                                                    {"skinny_matmul.0", "BLOCK_K"},
                                                    {"skinny_matmul.1", "BLOCK_K"},
                                                    {"spmv.0", "8 neighbouring lanes"},
                                                    {"spmv.1", "fewer lanes"},
                                                    {"spmv.2", "load all of their indices"}};
  for (const auto& [rung, fix] : fixes) {
    const Diagnosis diagnosis = recorded("ladders/" + rung);
    ASSERT_NE(alarms(diagnosis), "") << rung;
    EXPECT_THAT(diagnosis.findings[0].fix, HasSubstr(fix)) << rung;
  }
}

TEST(Ladders, HaveNoWarningAtTheTop) {
  for (const std::string rung :
       {"gemv_int4.4", "reduce.3", "sgemm.3", "sgemm.4", "skinny_matmul.3", "spmv.3"})
    EXPECT_EQ(alarms(recorded("ladders/" + rung)), "") << rung;
  EXPECT_EQ(said(recorded("ladders/spmv.3")), "") << "its indices are in order";
}

TEST(Account, OfManyLaunchShapesIsOpenIfTheSampledOnesAre) {
  Program program;
  for (std::uint32_t i = 0; i < 200; ++i) {
    program.launch({.duration = kMillisecond,
                    .grid = {131072 - i},
                    .counters = {{Metric::kL1Percent, 90}},
                    .has_addresses = i == 100});
  }
  program.sync();
  EXPECT_EQ(standing_of(program.diagnose()), Standing::kOpen);
}

TEST(Patterns, GetTheirFindingTheirLineAndAFixThatFits) {
  const auto rows = table_rows("tests/patterns/cases.tsv");
  ASSERT_GE(rows.size(), 19);
  for (const auto& row : rows) {
    const auto& [id, level, says, never, lines] =
        std::tie(row.at(2), row.at(3), row.at(4), row.at(5), row.at(6));
    const std::string name = recorded_name("patterns", row[0]) + (id == "none" ? ".good" : ".bad");
    const Diagnosis diagnosis = recorded(name);
    const bool has_finding = level == "warning" || level == "note";
    EXPECT_EQ(said(diagnosis), has_finding ? fmt::format("{}[{}]", level, id) : "") << name;
    if (lines != "-") {
      EXPECT_THAT(first_line(diagnosis), MatchesRegex(lines)) << name;
    }
    SCOPED_TRACE(name);
    expect_words(diagnosis, says, never);
  }
}

TEST(ReportedKernels, HaveTheirLineFirst) {
  int checked = 0;
  for (const auto& row : table_rows("tests/reported/cases.tsv")) {
    const std::string name = recorded_name("reported", row.at(0)) + ".bad";
    // The first's label is where its steps are repeated, and its finding is on a line of the step.
    // The second's is where it asks for shared memory, and its finding is on the kernel.
    if (!std::filesystem::exists(recorded_path(name)) || name == "reported/spring_rings.bad" ||
        name == "reported/hail_echoes.bad")
      continue;
    const Diagnosis diagnosis = recorded(name);
    EXPECT_NE(standing_of(diagnosis), Standing::kClean) << name;
    EXPECT_THAT(first_line(diagnosis), MatchesRegex(row.at(3))) << name;
    ++checked;
  }
  EXPECT_GE(checked, 22);
}

TEST(Account, GivesTheTimeOfAFunctionThatWasCompiledApartToItsCall) {
  const Account account = recorded("patterns/layered_noise.bad").kernels.at(0).account;
  EXPECT_EQ(account.rows.at(0).mechanism, Mechanism::kUnknown);
  EXPECT_THAT(account.rows[0].location.value().text, HasSubstr("::blend("));
  EXPECT_EQ(account.rows.at(1).mechanism, Mechanism::kLocalMemory);
  EXPECT_EQ(account.time_of(Mechanism::kMemoryLatency), 0);
}

TEST(Account, GivesWastedBytesToTheAccessesEvenWithoutAddresses) {
  const Account account =
      recorded("patterns/markov_step.bad", View::kAddresses).kernels.at(0).account;
  const AccountRow* row = account.largest_row_of(Mechanism::kWastedBytes);
  ASSERT_NE(row, nullptr);
  EXPECT_EQ(row->location.value().line, 8);
}

TEST(Account, ShowsNoEfficiencyAboveTheWhole) {
  const Diagnosis diagnosis = diagnose({.counters = {{Metric::kLoadEfficiencyPercent, 400}}});
  EXPECT_EQ(diagnosis.kernels.at(0).load_efficiency, 1);
}

}  // namespace
}  // namespace bwprobe::test
