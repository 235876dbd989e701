#include <gmock/gmock.h>

#include <memory>

#include "probe/addresses/extents.h"
#include "probe/addresses/sequence_finder.h"
#include "tests/support/sector_sets.h"

namespace bwprobe::probe {
namespace {

using test::add;
using test::kFirstSector;

constexpr std::uint64_t kSectors = 1 << 20;
constexpr unsigned kBlocks = 4096;

TEST(Extents, AreTheBuffersWithTheirUsesAndOrder) {
  const auto set = std::make_unique<SectorSet>();
  for (std::uint64_t i = 0; i < kSectors; ++i) {
    add(*set, {kFirstSector + i, ~0U, 0, static_cast<unsigned>(i / 64 % kBlocks), 32});
    add(*set, {kFirstSector + 2 * kSectors + i, ~0U, 0,
               static_cast<unsigned>(i * i * 2654435761U >> 20 & (kBlocks - 1)), 96});
  }
  const std::vector<Extent> read = extents_of(*set, &SectorEntry::read, kBlocks);
  ASSERT_EQ(read.size(), 2);
  EXPECT_NEAR(static_cast<double>(read[0].address - 32 * kFirstSector), 0, 32e3);
  for (const Extent& extent : read) {
    EXPECT_NEAR(static_cast<double>(extent.size), 32.0 * kSectors, 64e3);
    EXPECT_NEAR(static_cast<double>(extent.bytes), 32.0 * kSectors, 64e3);
  }
  EXPECT_EQ(read[0].uses, 1);
  EXPECT_EQ(read[1].uses, 3);
  EXPECT_LT(read[0].disorder, 0.002);
  EXPECT_NEAR(read[1].disorder, 0.25, 0.03);
  EXPECT_THAT(extents_of(*set, &SectorEntry::written, kBlocks), ::testing::IsEmpty());
}

TEST(Extents, OfScatteredSectorsAreJoinedToStayWithinTheLimit) {
  const auto set = std::make_unique<SectorSet>();
  for (std::uint64_t i = 1; i <= 3000; ++i) add(*set, {kFirstSector + 100 * i * i, 0, 0xff});
  const std::vector<Extent> written = extents_of(*set, &SectorEntry::written, 1);
  EXPECT_EQ(written.size(), limits::kExtents);
  std::uint64_t bytes = 0;
  for (const Extent& extent : written) bytes += extent.bytes;
  EXPECT_EQ(bytes, 3000 * 8);
}

// Capitals for the launches that are followed.
std::string found_in(std::string run, const std::vector<LaunchKey>& launches) {
  const std::vector<LaunchSequence> sequences = {{launches}};
  SequenceFinder finder(sequences);
  for (char& name : run) {
    if (finder.note_launch({{name}})) name = static_cast<char>(std::toupper(name));
  }
  return run + (finder.is_done() ? "" : "...");
}

TEST(SequenceFinder, BeginsAtTheOrdinalAndAgainAfterOtherLaunches) {
  const std::vector<LaunchKey> sequence = {{.name = "b", .ordinal = 1}, {"a"}, {"b"}};
  EXPECT_EQ(found_in("abababab", sequence), "abaBABab");
  EXPECT_EQ(found_in("bbbxbabab", sequence), "bBBxBABab");
  EXPECT_EQ(found_in("abab", sequence), "abaB...");
}

}  // namespace
}  // namespace bwprobe::probe
