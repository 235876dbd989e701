#include "probe/cuda/machine_code.h"

#include <fstream>
#include <span>

#include "capture/files.h"
#include "probe/checks/value_flow.h"
#include "probe/cuda/line_table.h"
#include "probe/cuda/outline.h"
#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

std::string text_at(const Location& location) {
  std::ifstream file(location.file);
  std::string text;
  for (std::uint32_t line = 0; line < location.line; ++line) std::getline(file, text);
  return text;
}

TEST(LineTable, PutsInlinedLibraryCodeOnItsCall) {
  const std::map<std::uint64_t, std::string> calls = {
      {0x181, "__half2float"}, {0x189, "__shfl"}, {0x18e, "atomicAdd"}, {0x1a6, "atomicAdd"}};
  for (const char* build : {"oldest.cubin", "newest.cubin"}) {
    const std::string cubin = read_file(helper_path(build));
    const probe::LineTable table(cubin, "inlines");
    int found = 0;
    probe::for_each_instruction(cubin, "inlines", [&](std::uint64_t offset, const auto& code) {
      if (!calls.contains(code.opcode())) return;
      EXPECT_THAT(text_at(table.at(offset)), HasSubstr(calls.at(code.opcode()))) << build;
      ++found;
    });
    EXPECT_EQ(found, 3) << build;
    EXPECT_THAT(text_at(table.at(0)), HasSubstr("void inlines")) << build;
    EXPECT_FALSE(probe::LineTable(cubin, "inline").at(0).has_line()) << build;
  }
}

TEST(ValueFlow, GivesEachAccessTheTypeThatItIsUsedOrMadeAs) {
  for (const auto& [build, generation] :
       {std::pair("oldest.cubin", 7), std::pair("newest.cubin", 12)}) {
    const std::string cubin = read_file(helper_path(build));
    const probe::LineTable table(cubin, "typed");
    const std::vector<std::uint32_t> traits =
        replay::traits_of_accesses(cubin, "typed", generation);
    int found = 0;
    SCOPED_TRACE(build);
    probe::for_each_instruction(cubin, "typed", [&](std::uint64_t offset, const auto& code) {
      if (code.opcode() != 0x181 && code.opcode() != 0x186) return;
      const NumberType type = type_of(traits.at(offset / kOpBytes) & 0xff, {}, {});
      EXPECT_THAT(text_at(table.at(offset)),
                  ::testing::EndsWith(std::string("// ") + name_of(type)))
          << offset;
      ++found;
    });
    EXPECT_EQ(found, 9);
  }
}

TEST(LineTable, SurvivesAnyByteBeingDamaged) {
  std::string cubin = read_file(helper_path("oldest.cubin"));
  const std::string_view table = probe::section_of(cubin, ".debug_line");
  std::size_t lines = 0;
  for (char& byte : std::span(cubin).subspan(table.data() - cubin.data(), table.size())) {
    byte = static_cast<char>(~byte);
    lines += probe::LineTable(cubin, "inlines").at(0).has_line() ? 1 : 0;
    byte = static_cast<char>(~byte);
  }
  EXPECT_GT(lines, table.size() / 2);
}

TEST(LineTable, GivesEveryInstructionALineOfTheProgram) {
  const std::vector<CodePlace> places =
      probe::LineTable(read_file(helper_path("oldest.cubin")), "two_lines").places();
  EXPECT_EQ(places.at(0).first_op, 0);
  for (const CodePlace& place : places)
    EXPECT_THAT(place.location.file, ::testing::EndsWith("cubin_kernels.cu"));
  EXPECT_THAT(probe::LineTable(read_file(helper_path("bare.cubin")), "two_lines").places(),
              ::testing::IsEmpty());
}

std::vector<std::int32_t> indices_of(const std::vector<Op>& ops, OpKind kind) {
  std::vector<std::int32_t> indices;
  for (std::int32_t i = 0; i < std::ssize(ops); ++i) {
    if (ops[i].kind == kind) indices.push_back(i);
  }
  return indices;
}

TEST(Outline, ShowsALoopInWhichOneLoadWaitsForAnother) {
  for (const auto& [build, generation] : {std::pair("oldest.cubin", 7U), {"newest.cubin", 12U}}) {
    SCOPED_TRACE(build);
    const std::vector<Op> ops =
        probe::outline_of(read_file(helper_path(build)), "gathers", generation);
    const std::vector<std::int32_t> loads = indices_of(ops, OpKind::kLoad);
    ASSERT_EQ(loads.size(), 2);
    EXPECT_EQ(ops[loads[0]].address_source, 0);
    EXPECT_EQ(ops[loads[1]].address_source, loads[0] - loads[1]);
    EXPECT_TRUE(std::any_of(&ops[loads[0]], &ops[loads[1]], [&](const Op& op) {
      return (op.waits_for & ops[loads[0]].result_holds) != 0;
    }));
    EXPECT_TRUE(std::ranges::any_of(indices_of(ops, OpKind::kBranch), [&](std::int32_t at) {
      return at > loads[1] && ops[at].is_conditional && at + ops[at].jump <= loads[0];
    }));
    EXPECT_EQ(indices_of(ops, OpKind::kBarrier).size(), 1);
    EXPECT_EQ(indices_of(ops, OpKind::kStore).size(), 1);
  }
}

TEST(Outline, SeesNoDependenceInARegisterThatIsReusedUnderAPredicate) {
  const std::vector<Op> ops =
      probe::outline_of(read_file(helper_path("oldest.cubin")), "guarded", 7);
  const std::vector<std::int32_t> loads = indices_of(ops, OpKind::kLoad);
  ASSERT_GE(loads.size(), 4);
  for (const std::int32_t load : loads) EXPECT_EQ(ops[load].address_source, 0) << load;
}

void expect_loops_as_marked(const char* kernel, std::size_t loops) {
  constexpr std::array kNames = {"",           "counters",  "total", "sequence", "running total",
                                 "recurrence", "unfollowed"};
  for (const auto& [build, generation] : {std::pair("oldest.cubin", 7U), {"newest.cubin", 12U}}) {
    const std::string cubin = read_file(helper_path(build));
    const probe::LineTable table(cubin, kernel);
    const std::vector<Op> ops = probe::outline_of(cubin, kernel, generation);
    std::set<std::uint32_t> lines;
    for (std::size_t i = 0; i < ops.size(); ++i) {
      if (ops[i].carried == Carried::kUnknown) continue;
      lines.insert(table.at(i * kOpBytes).line);
      EXPECT_THAT(text_at(table.at(i * kOpBytes)),
                  ::testing::EndsWith(std::string("// ") +
                                      kNames.at(static_cast<std::size_t>(ops[i].carried))))
          << build << " " << i;
    }
    EXPECT_EQ(lines.size(), loops) << build;
  }
}

TEST(Outline, SaysWhatEachLoopCarries) { expect_loops_as_marked("carries", 8); }

TEST(Outline, FollowsWhatALoopCarriesThroughItsComparisons) {
  expect_loops_as_marked("chooses", 12);
}

TEST(Outline, TakesNoLibraryFunctionsScratchForALoopsState) {
  const std::vector<Op> ops = probe::outline_of(read_file(helper_path("oldest.cubin")), "waves", 7);
  const auto outermost = std::ranges::min(ops, {}, &Op::jump);
  EXPECT_EQ(outermost.carried, Carried::kCounters);
}

TEST(Outline, NotesEachDivisionOnce) {
  const std::string cubin = read_file(helper_path("oldest.cubin"));
  EXPECT_EQ(std::ranges::count(probe::outline_of(cubin, "divides", 7), CodeKind::kIntegerDivision,
                               &Op::note),
            1);
  EXPECT_EQ(std::ranges::count(probe::outline_of(cubin, "converts", 7), CodeKind::kIntegerDivision,
                               &Op::note),
            0);
}

TEST(Outline, NotesOnlyDivisionsByWhatTheLaunchIsGiven) {
  for (const auto& [build, generation] :
       {std::pair("oldest.cubin", 7U), {"linked.cubin", 9U}, {"newest.cubin", 12U}}) {
    const std::string cubin = read_file(helper_path(build));
    const probe::LineTable table(cubin, "divisors");
    const std::vector<Op> ops = probe::outline_of(cubin, "divisors", generation);
    int found = 0;
    for (const auto& [offset, kind] : probe::notable_instructions(cubin, "divisors")) {
      if (kind != CodeKind::kIntegerDivision) continue;
      EXPECT_THAT(text_at(table.at(offset)),
                  ::testing::EndsWith(ops.at(offset / kOpBytes).note == kind ? "given" : "varies"))
          << build;
      ++found;
    }
    EXPECT_EQ(found, 6) << build;
  }
}

TEST(Outline, HoldsTheFunctionsThatWereCompiledApart) {
  const std::string cubin = read_file(helper_path("linked.cubin"));
  const probe::LineTable table(cubin, "calls");
  const std::vector<Op> ops = probe::outline_of(cubin, "calls", 9);
  std::vector<std::string> returning;
  for (const std::int32_t op : indices_of(ops, OpKind::kReturn))
    returning.push_back(text_at(table.at(op * kOpBytes)));
  EXPECT_THAT(returning, ::testing::UnorderedElementsAre(HasSubstr("float scaled("),
                                                         HasSubstr("float halved("),
                                                         HasSubstr("float squared(")));
  const std::vector<std::int32_t> calls = indices_of(ops, OpKind::kCall);
  ASSERT_EQ(calls.size(), 2);
  EXPECT_THAT(text_at(table.at((calls[0] + ops[calls[0]].jump) * kOpBytes)),
              HasSubstr("float scaled("));
  EXPECT_EQ(ops[calls[1]].jump, 0) << "it goes through a pointer";
  EXPECT_EQ(probe::linked_functions(cubin, "plain").size(), 1);
}

TEST(Outline, ShowsLoopsThatCanSeeTheHostsWrites) {
  for (const auto& [build, generation] : {std::pair("oldest.cubin", 7U), {"newest.cubin", 12U}}) {
    const std::string cubin = read_file(helper_path(build));
    EXPECT_TRUE(probe::may_poll(cubin, "polls", generation)) << build;
    for (const char* other : {"plain", "two_lines", "gathers", "adds_once"})
      EXPECT_FALSE(probe::may_poll(cubin, other, generation)) << build << " " << other;
  }
}

TEST(Outline, GivesACallThroughAPointerNoTarget) {
  const std::vector<Op> ops = probe::outline_of(read_file(helper_path("oldest.cubin")), "calls", 7);
  const std::vector<std::int32_t> calls = indices_of(ops, OpKind::kCall);
  ASSERT_EQ(calls.size(), 2);
  EXPECT_GT(ops[calls[0]].jump, 0);
  EXPECT_EQ(ops[calls[1]].jump, 0);
}

}  // namespace
}  // namespace bwprobe::test
