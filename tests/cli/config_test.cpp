#include "capture/files.h"
#include "tests/support/command.h"

namespace bwprobe::test {
namespace {

constexpr const char* kIgnore = R"([[ignore]]
id = "bank-conflict"
reason = "Padding <costs> a block"
)";

class ConfigFile : public CommandTest {
 protected:
  void SetUp() override {
    ASSERT_EQ(
        shell(R"(mkdir -p repo/.git repo/src && cp "$SOURCE"/tests/captures/cases/matrix_flip.* .)")
            .status,
        0);
  }

  [[nodiscard]] Result with(const std::string& config, const std::string& flags = "") const {
    write_file(path("bwprobe.toml"), config);
    return shell("bwprobe diagnose matrix_flip.bad.bwprobe " + flags);
  }

  void expect_refusal_of(const std::string& config, const std::string& reason) const {
    write_file(path("bwprobe.toml"), config);
    expect_refusal("bwprobe diagnose matrix_flip.bad.bwprobe", 2, reason);
  }
};

TEST_F(ConfigFile, GivesDefaultsThatFlagsOverride) {
  const std::string config =
      "fail-on = 'warning'\ncollect = ['addresses']\ntimeout = '5m'\nkill-after = 30\n";
  EXPECT_EQ(with(config).status, 1);
  EXPECT_EQ(with(config, "--fail-on error").status, 0);
  EXPECT_EQ(with(config, "--fail-on never").status, 0);
  EXPECT_EQ(with(config, "--no-config").status, 0);
  EXPECT_THAT(with("link-base = 'https://example.com/x'", "--format markdown").out,
              HasSubstr("https://example.com/x/matrix_flip.cu#L"));
}

TEST_F(ConfigFile, IgnoresAFindingAndEveryFormatSaysWhy) {
  for (const char* format : {"terminal", "markdown", "json", "sarif", "html"}) {
    const Result result = with(kIgnore, fmt::format("--fail-on warning --format {}", format));
    EXPECT_EQ(result.status, 0) << format;
    EXPECT_THAT(result.out, ::testing::ContainsRegex("Padding .+costs.+ a block")) << format;
    EXPECT_EQ(result.errors, "") << format;
  }
  EXPECT_EQ(
      shell("bwprobe compare matrix_flip.good.bwprobe matrix_flip.bad.bwprobe --fail-on warning")
          .status,
      0);
}

TEST_F(ConfigFile, MentionsAnIgnoreThatMatchesNothing) {
  const Result result = with(fmt::format("\n{}kernel = 'other'", kIgnore), "--fail-on warning");
  EXPECT_EQ(result.status, 1);
  EXPECT_EQ(result.errors,
            "bwprobe: bwprobe.toml:2: the ignore of bank-conflict:other matches no finding\n");
}

TEST_F(ConfigFile, IgnoresOneModuleOfAModel) {
  const auto status = [&](const char* module) {
    write_file(
        path("bwprobe.toml"),
        fmt::format("ignore = [{{id = 'unfused-kernels', kernel = '{}', reason = 'r'}}]", module));
    return shell(
               R"(bwprobe diagnose "$SOURCE"/tests/captures/steps/small_model.bad.bwprobe --fail-on warning)")
        .status;
  };
  EXPECT_EQ(status("Norm"), 0);
  EXPECT_EQ(status("Model"), 1);
}

TEST_F(ConfigFile, IsFoundUpToTheRepositorysRootAndNoFurther) {
  const auto status_in = [&](const char* folder, const char* flags = "") {
    return shell(fmt::format("top=$PWD; cd {} && bwprobe diagnose $top/matrix_flip.bad.bwprobe {}",
                             folder, flags))
        .status;
  };
  write_file(path("bwprobe.toml"), "fail-on = 'warning'");
  EXPECT_EQ(status_in("repo/src"), 0);
  EXPECT_EQ(status_in("repo/src", "--config ../../bwprobe.toml"), 1);
  std::filesystem::rename(path("bwprobe.toml"), path("repo/bwprobe.toml"));
  EXPECT_EQ(status_in("repo/src"), 1);
  std::filesystem::remove(path("repo/.git"));
  EXPECT_EQ(status_in("repo/src"), 0);
}

TEST_F(ConfigFile, ReadsTheSameAsWindowsSavesIt) {
  EXPECT_EQ(with("\xef\xbb\xbf[[ignore]]\r\nid = \"bank-conflict\"\r\nreason = \"Padding <costs> a "
                 "block\"")
                .out,
            with(kIgnore).out);
  expect_refusal_of(std::string("\xff\xfeq\0u\0", 6), "not TOML in UTF-8");
}

TEST_F(ConfigFile, IsNotReplacedByAReport) {
  EXPECT_EQ(with(kIgnore, "-o bwprobe.toml").status, 2);
  EXPECT_EQ(read_file(path("bwprobe.toml")), kIgnore);
}

TEST_F(ConfigFile, MayGiveAReasonOnSeveralLines) {
  EXPECT_THAT(with("[[ignore]]\nid = 'bank-conflict'\nreason = '''\n  One\n  two\n'''").out,
              HasSubstr("reason: One two\n"));
}

TEST_F(ConfigFile, IsRefusedWithTheLineOfWhatIsWrong) {
  expect_refusal_of("\nfail_on = 'note'",
                    "bwprobe.toml:2: unknown key fail_on; did you mean fail-on?");
  expect_refusal_of("fail-on = 'warn'", "bwprobe.toml:1: --fail-on: warn not in");
  expect_refusal_of("fail-on = warning", "bwprobe.toml:1: this is not TOML");
  expect_refusal_of("collect = ['adresses']", "bwprobe.toml:1: --collect: adresses not in");
  expect_refusal_of("timeout = nan", "is not a time");
  expect_refusal_of("quick = true", "unknown key quick");
  expect_refusal_of("ignore = ['bank-conflict']", "begin each ignore with [[ignore]]");
  expect_refusal_of("[ignore]\nid = 'bank-conflict'", "begin each ignore with [[ignore]]");
  expect_refusal_of("[[ignore]]\nid = 'bank-conflict'",
                    "bwprobe.toml:1: this ignore has no reason");
  expect_refusal_of("[[ignore]]\nid = 'bank'\nreason = 'r'",
                    "bwprobe.toml:2: there is no finding bank;");
  expect_refusal_of(fmt::format("{}kernel = ''", kIgnore),
                    "bwprobe.toml:4: kernel takes some text");
  expect_refusal_of(fmt::format("{}fail-on = 'note'", kIgnore),
                    "bwprobe.toml:4: fail-on must come before");
  expect_refusal_of(std::string(2 << 20, '#'), "larger than 1 MiB");
  expect_refusal("bwprobe diagnose matrix_flip.bad.bwprobe --config missing.toml", 2,
                 "missing.toml");
}

}  // namespace
}  // namespace bwprobe::test
