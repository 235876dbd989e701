#include "probe/journal/journal.h"

#include <gmock/gmock.h>

#include "capture/encoding.h"
#include "capture/files.h"
#include "probe/launcher/temp_directory.h"

namespace bwprobe::journal {
namespace {

using ::testing::ElementsAre;

class AJournal : public ::testing::Test {
 protected:
  template <class... Record>
  void add(const Record&... records) {
    (encoding::put_record(bytes_, records), ...);
  }
  void add_file(std::uint32_t number, std::string_view contents) const {
    write_file(data_file(path_, number), contents);
  }

  Journal read() {
    write_file(path_, bytes_);
    return Journal(path_);
  }

  // What each upload gets in a replay.
  std::vector<std::string> uploads() {
    Journal journal = read();
    std::vector<std::string> all;
    for (const Entry& entry : journal.entries()) {
      const auto* upload = std::get_if<Copy>(&entry);
      if (upload == nullptr) continue;
      const Copy* source = journal.source_of(*upload);
      if (source == nullptr || !source->bytes.empty()) {
        all.push_back(source == nullptr ? "nothing" : source->bytes);
      } else {
        all.emplace_back(journal.data(source->data).substr(source->offset, upload->width));
      }
    }
    return all;
  }

  // The kernels of each step.
  std::vector<std::string> launches() {
    const Journal journal = read();
    std::vector<std::string> all;
    for (const Step& step : journal.steps()) {
      std::string& kernels = all.emplace_back();
      for (const Entry* entry : *step.entries)
        kernels += std::to_string(std::get<Launch>(*entry).kernel);
    }
    return all;
  }

  TempDirectory directory_;
  std::string path_ = journal_file(directory_.path(), 1);
  std::string bytes_;
};

Copy upload(std::uint32_t kind, std::string bytes = "", std::uint32_t data = 0) {
  return {.to = {1000}, .width = 2, .kind = kind, .bytes = std::move(bytes), .data = data};
}

Copy deferred(std::uint32_t kind, std::uint64_t to) {
  return {.to = {to}, .width = 2, .kind = kind, .is_deferred = true};
}

TEST_F(AJournal, GivesAnUploadWithoutDataThatOfTheLatestOfItsKind) {
  add(upload(1), upload(1, "aa"), upload(2), upload(1, "", 7), upload(1), upload(3, "cc"));
  add_file(7, "bb");
  EXPECT_THAT(uploads(), ElementsAre("aa", "aa", "nothing", "bb", "bb", "cc"));
}

TEST_F(AJournal, TakesAFileThatIsMissingOrShortForNoData) {
  add(upload(1, "", 7), upload(2, "", 8));
  add_file(8, "b");
  EXPECT_THAT(uploads(), ElementsAre("nothing", "nothing"));
}

TEST_F(AJournal, GivesADeferredUploadWhatItsDestinationHeldBeforeItWasFreed) {
  add(deferred(1, 1000), Free{1000, 16}, deferred(2, 1000), deferred(3, 1004), deferred(4, 1005),
      Contents{1000, 6, 7});
  add_file(7, "abcdef");
  EXPECT_THAT(uploads(), ElementsAre("nothing", "ab", "ef", "nothing"));
}

TEST_F(AJournal, LaunchesAGraphAsItWasAtEachLaunch) {
  using enum GraphChange::What;
  const auto node = [](std::uint32_t place, std::uint32_t kernel) {
    return Launch{{.graph = 5, .node = place}, kernel};
  };
  const GraphLaunch launch{{.call = 1, .graph = 5}};
  add(GraphChange{5, kNew}, node(1, 2), node(0, 1), launch, Launch{{.call = 2}, 9});
  add(GraphChange{5, kEmptyNode, 0}, node(0, 3), launch);
  add(GraphChange{5, kDisableNode, 1}, launch, GraphChange{5, kEnableNode, 1}, launch);
  add(GraphChange{5, kNew}, node(0, 4), launch);
  EXPECT_THAT(launches(), ElementsAre("12", "9", "32", "3", "32", "4"));
}

TEST_F(AJournal, ThatEndsWithinARecordKeepsTheRest) {
  add(Launch{{.call = 1}, 1}, Launch{{.call = 2}, 2});
  bytes_.pop_back();
  EXPECT_THAT(launches(), ElementsAre("1"));
}

}  // namespace
}  // namespace bwprobe::journal
