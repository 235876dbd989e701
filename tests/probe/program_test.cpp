#include "probe/launcher/program.h"

#include "capture/files.h"
#include "tests/support/command.h"
#include "tests/support/waiting.h"

namespace bwprobe::test {
namespace {

class UsersProgram : public ::testing::Test {
 protected:
  std::pair<Ending, int> run(const std::string& script, ProgramOptions options = {.input = -1}) {
    options.command = {"sh", "-c", script};
    options.outputs = {-1, -1};
    options.on_output = [&](int, std::string_view text) { output_ += text; };
    const ChildResult result = run_program(options);
    return {result.ending, result.status};
  }

  std::string output_;
};

constexpr const char* kForEver = "while :; do sleep 0.05; done";

TEST_F(UsersProgram, ReportsHowItEnded) {
  EXPECT_EQ(run("exit 7"), std::pair(Ending::kExited, 7));
  EXPECT_EQ(run("kill -SEGV $$"), std::pair(Ending::kSignalled, SIGSEGV));
  EXPECT_EQ(run("exec sleep 60", {.input = -1, .timeout = kSecond / 5}).first, Ending::kTimedOut);
  EXPECT_EQ(run("kill -TERM $PPID; exec sleep 60").first, Ending::kInterrupted);
}

TEST_F(UsersProgram, LeavesTheInputThatItDoesNotRead) {
  const File source(popen("seq 3", "r"), pclose);
  run("true", {.input = fileno(source.get())});
  run("read -r line; echo first $line", {.input = fileno(source.get())});
  run("cat", {.input = fileno(source.get())});
  EXPECT_EQ(output_, "first 1\n2\n3\n");
}

TEST_F(UsersProgram, IsWaitedForWhileItSaves) {
  const std::string script = fmt::format("trap 'sleep 4; echo saved; exit' TERM; {}", kForEver);
  EXPECT_EQ(run(script, {.input = -1, .timeout = kSecond}).first, Ending::kTimedOut);
  EXPECT_EQ(output_, "saved\n");
}

TEST_F(UsersProgram, IsKilledAtTheLimitThatTheUserSet) {
  EXPECT_EQ(run(fmt::format("trap '' TERM; {}", kForEver),
                {.input = -1, .timeout = kSecond, .kill_after = kSecond / 5}),
            std::pair(Ending::kTimedOut, SIGKILL));
}

TEST_F(UsersProgram, GetsTheFirstCtrlCAndIsKilledByTheSecond) {
  const auto before = signal(SIGINT, SIG_DFL);
  EXPECT_EQ(
      run(fmt::format("trap 'echo first; kill -INT $PPID' INT; kill -INT $PPID; {}", kForEver)),
      std::pair(Ending::kInterrupted, SIGKILL));
  EXPECT_EQ(output_, "first\n");
  signal(SIGINT, before);
}

TEST_F(UsersProgram, GetsASignalOnceWhetherItWasSentToUsOrToTheWholeJob) {
  const auto count = [&](const char* target) {
    setpgid(0, 0);
    run(fmt::format("trap 'echo got' USR1; kill -USR1 {}; for i in 1 2 3 4 5; do sleep 0.2; done",
                    target));
    _exit(static_cast<int>(std::ranges::count(output_, '\n')));
  };
  EXPECT_EXIT(count("$PPID"), ::testing::ExitedWithCode(1), "");
  EXPECT_EXIT(count("0"), ::testing::ExitedWithCode(1), "");
}

TEST_F(UsersProgram, LeavesAJobInTheBackgroundThatCanStillPrint) {
  const TempDirectory directory;
  run(fmt::format("cd '{}'; (until test -e go; do sleep 0.05; done; echo late; touch done) &",
                  directory.path().string()));
  write_file(directory.path() / "go", "");
  EXPECT_TRUE(comes_true([&] { return std::filesystem::exists(directory.path() / "done"); }));
}

TEST_F(UsersProgram, LetsAWorkerSaveThatItsWrapperHasAskedToEnd) {
  const auto workers = [&] {
    const int pid = std::atoi(output_.c_str());  // NOLINT(cert-err34-c): 0 until it is printed.
    return pid > 0 && is_running(pid) ? std::vector{pid} : std::vector<pid_t>();
  };
  run(fmt::format(R"(sh -c 'trap "trap - TERM; sleep 1; echo saved; exit" TERM; {}' & echo $!
                     trap "kill $!; sleep 0.2; exit" TERM; wait)",
                  kForEver),
      {.input = -1, .gpu_processes = workers, .timeout = kSecond});
  EXPECT_THAT(output_, HasSubstr("saved"));
}

TEST_F(UsersProgram, EndsAtALimitWithWhatItsWrapperStartedButNotWithADaemon) {
  for (const char* wrapper : {"", "trap '' TERM;"}) {
    output_.clear();
    run(fmt::format("{} setsid sleep 60 & echo $!; sh -c 'echo $$; exec sleep 60'; true", wrapper),
        {.input = -1, .timeout = kSecond, .kill_after = kSecond / 5});
    pid_t daemon = 0;
    pid_t child = 0;
    ASSERT_TRUE(std::istringstream(output_) >> daemon >> child);
    EXPECT_TRUE(comes_true([&] { return !is_running(child); })) << wrapper;
    EXPECT_TRUE(is_running(daemon)) << wrapper;
    kill(daemon, SIGKILL);
  }
}

TEST_F(UsersProgram, ReachesItsLimitEvenIfItIsStopped) {
  EXPECT_EQ(run("kill -STOP $$", {.input = -1, .timeout = kSecond, .kill_after = 30 * kSecond}),
            std::pair(Ending::kTimedOut, SIGTERM));
}

TEST_F(UsersProgram, HasAllItsOutputShownUntilTheReaderGoes) {
  const auto print_to = [](const char* reader, const char* script) {
    const File pipe(popen(reader, "w"), pclose);
    fcntl(fileno(pipe.get()), F_SETFL, O_NONBLOCK);
    return run_program({.command = {"sh", "-c", script}, .outputs = {fileno(pipe.get()), -1}});
  };
  const TempDirectory directory;
  const std::string count = directory.path() / "count";
  print_to(("sleep 0.3; wc -c > " + count).c_str(), "head -c 1000000 /dev/zero");
  EXPECT_EQ(read_file(count), "1000000\n");
  EXPECT_FALSE(print_to("read -r line", "exec yes").succeeded());
}

TEST_F(UsersProgram, OutlivesAHangUpUnderNohup) {
  const auto before = signal(SIGHUP, SIG_IGN);
  EXPECT_EQ(run("kill -HUP $PPID; sleep 0.2"), std::pair(Ending::kExited, 0));
  signal(SIGHUP, before);
}

TEST_F(UsersProgram, IsNotTimedOutByAPause) {
  EXPECT_EQ(run("kill -STOP $PPID; sleep 3; kill -CONT $PPID; sleep 0.1",
                {.input = -1, .timeout = 2 * kSecond}),
            std::pair(Ending::kExited, 0));
}

#if BWPROBE_HAS_CUDA
using EveryCommand = CommandTest;

TEST_F(EveryCommand, StartsTheProgramOnce) {
  for (const char* command : {"diagnose", "diagnose --verify", "record -o c", "snapshot -o s"}) {
    static_cast<void>(shell(fmt::format("LD_LIBRARY_PATH='{}' bwprobe {} -- sh -c 'echo >> starts'",
                                        helper_path("fake_driver"), command)));
    EXPECT_EQ(shell("cat starts; rm starts").out, "\n") << command;
  }
}

TEST_F(EveryCommand, BlamesNeitherClosedInputNorLongOutputForAProgramsFailure) {
  for (const char* program : {"sh -c 'sleep 0.3; exit 7' <&-", "sh -c 'seq 20000; exit 7'"}) {
    const Result result = shell(fmt::format("LD_LIBRARY_PATH='{}' bwprobe diagnose -- {}",
                                            helper_path("fake_driver"), program));
    EXPECT_THAT(result.errors, HasSubstr("exited with status 7")) << program;
  }
}
#endif

}  // namespace
}  // namespace bwprobe::test
