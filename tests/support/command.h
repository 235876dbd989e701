#pragma once

#include "probe/launcher/child.h"
#include "probe/launcher/temp_directory.h"
#include "tests/support/expect.h"

namespace bwprobe::test {

// Runs shell commands in an empty directory, with the built bwprobe on PATH and the source tree in
// $SOURCE.
class CommandTest : public ::testing::Test {
 protected:
  struct Result {
    int status = 0;
    std::string out;
    std::string errors;
  };

  [[nodiscard]] Result shell(const std::string& script) const {
    Result result;
    result.status = run_tool({"sh", "-c", R"(cd "$1" && PATH="$2:$PATH" SOURCE="$3" && eval "$4")",
                              "sh", directory_.path(), build_path("bin"), source_path(""), script},
                             result.out, result.errors)
                        .status;
    return result;
  }

  [[nodiscard]] std::filesystem::path path(const std::string& name) const {
    return directory_.path() / name;
  }

  // One message, the status, and no report.
  void expect_refusal(const std::string& script, int status, const std::string& reason) const {
    const Result result = shell(script);
    EXPECT_EQ(result.status, status) << script;
    EXPECT_THAT(result.errors, HasSubstr(reason)) << script;
    EXPECT_EQ(result.errors.find("bwprobe: error: "), result.errors.rfind("bwprobe: error: "))
        << script;
    EXPECT_EQ(result.out, "") << script;
  }

 private:
  TempDirectory directory_;
};

}  // namespace bwprobe::test
