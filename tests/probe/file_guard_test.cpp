#include "probe/launcher/file_guard.h"

#include "capture/files.h"
#include "probe/launcher/installation.h"
#include "tests/support/command.h"

namespace bwprobe::test {
namespace {

using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::IsEmpty;

// Both streams share a pipe, since two pipes are not read in the order in which they were written.
std::vector<std::string> in_shell(const std::string& script) {
  return {"sh", "-ec", "exec 2>&1; " + script};
}

class LaterRuns : public CommandTest {
 protected:
  void TearDown() override { std::filesystem::current_path(home_); }

  // Names, modes, times and contents.
  [[nodiscard]] std::string snapshot() const {
    return shell(
               "find . -printf '%p %y %m %T@ %l\\n' | sort; find . -type f | sort | xargs -r "
               "md5sum")
        .out;
  }

  // Runs the script as a recording would, and gives what each of the three runs printed.
  std::vector<std::string> run_thrice(const std::string& script, bool diverts = true) {
    std::filesystem::current_path(path(""));
    const TempDirectory directory;
    FileGuard guard(Installation(build_path("lib/bwprobe")).files_library(), directory.path(),
                    diverts);
    std::vector<std::string> outputs;
    for (const View view : {View::kTimeline, View::kAddresses, View::kCounters}) {
      std::string& output = outputs.emplace_back();
      ChildOptions child{.command = in_shell(script),
                         .environment = {{"HELPER", helper_path("file_user")}},
                         .on_output = [&](int, std::string_view text) { output += text; },
                         .timeout = 60 * kSecond};
      view == View::kTimeline ? guard.begin_first_run(child) : guard.begin_later_run(child);
      EXPECT_TRUE(run_child(child).succeeded()) << name_of(view) << ": " << output;
      losses_ = guard.end_run(view);
      if (view == View::kTimeline) after_first_ = snapshot();
    }
    return outputs;
  }

  // The later run starts `lead` before the first. Gives what the two printed.
  std::vector<std::string> run_side_by_side(const std::string& script, Time lead = 0) {
    std::filesystem::current_path(path(""));
    const TempDirectory directory;
    FileGuard guard(Installation(build_path("lib/bwprobe")).files_library(), directory.path(),
                    true);
    std::vector<std::string> outputs(2);
    const auto options_for = [&](std::size_t run) {
      return ChildOptions{
          .command = in_shell(script),
          .environment = {{"RUN", std::to_string(run)}},
          .on_output = [&, run](int, std::string_view text) { outputs[run] += text; },
          .timeout = 20 * kSecond};
    };
    ChildOptions first = options_for(0);
    ChildOptions later = options_for(1);
    guard.begin_first_run(first);
    FileGuard::EarlyStore store = guard.begin_early_run(later);
    Child early(later);
    usleep(static_cast<useconds_t>(lead / 1000));
    EXPECT_TRUE(run_child(first).succeeded()) << outputs[0];
    guard.end_run(View::kTimeline);
    after_first_ = snapshot();
    has_waited_ = !early.has_ended();
    guard.give_turn(std::move(store));
    EXPECT_TRUE(early.finish(later).succeeded()) << outputs[1];
    EXPECT_THAT(guard.end_run(View::kAddresses), IsEmpty());
    EXPECT_EQ(snapshot(), after_first_) << script;
    return outputs;
  }

  void expect_as_if_run_once(const std::string& set_up, const std::string& script) {
    ASSERT_EQ(shell("rm -rf ./*; " + set_up).status, 0);
    const std::vector<std::string> outputs = run_thrice(script);
    EXPECT_THAT(outputs, ElementsAre(Not(IsEmpty()), outputs[0], outputs[0])) << script;
    EXPECT_EQ(snapshot(), after_first_) << script;
    EXPECT_THAT(losses_, IsEmpty()) << script;
  }

  std::vector<Loss> losses_;
  std::string after_first_;
  bool has_waited_ = false;
  std::filesystem::path home_ = std::filesystem::current_path();
};

TEST_F(LaterRuns, StartFromTheSameFilesAndLeaveThoseOfTheFirst) {
  for (const auto& [set_up, script] : std::vector<std::pair<std::string, std::string>>{
           {"", "date +%N >results.csv; ls"},
           {"echo old >log", "echo new >>log; cat log"},
           {"", "set -C; echo once >out; cat out"},
           {"echo 1 >count", "n=$(cat count); echo $((n + 1)) >count; cat count"},
           {"",
            "mkdir out; mkdir -p out/a/b; cd out/a; echo x >../y; echo z >../../z; /bin/pwd; ls -R "
            "../.."},
           {"echo job >in", "cat in; rm in; ls; test ! -e in"},
           {"echo a >log; echo b >log.1", "mv log.1 log.2; mv log log.1; echo c >log; cat log*"},
           {"mkdir -p out/deep; echo a >out/deep/f",
            "mv out old; mkdir out; find . | sort; cat old/deep/f"},
           {"mkdir -p out/deep; echo a >out/deep/f", "cat out/deep/f; rm -r out; ls"},
           {"mkdir full; touch full/f", "rmdir full || ls full"},
           {"echo a >f", "mv missing f || cat f"},
           {"mkdir real; echo a >real/f; ln -s real/f link", "cat link; echo b >link; cat real/f"},
           {"mkdir run1 run2; ln -s run1 latest",
            "readlink latest; ln -sfn run2 latest; realpath latest"},
           {"echo a >f; chmod 640 f; touch -d 2020-01-01 f",
            "stat -c '%a %Y' f; chmod 600 f; touch f"},
           {"echo abc >f", "sed -i s/a/aa/ f; cat f; ls"},
           {"", "printf '#!/bin/sh\\necho built' >tool; chmod +x tool; ./tool"},
           {"", "mkfifo pipe; echo through >pipe & cat pipe"},
           {"", "for i in 1 2 3 4 5 6 7 8; do echo x >>shared & done; wait; wc -l shared"},
           {"echo a >f", "cp -a f g; tar cf t.tar f g; rm f g; tar xf t.tar; cat f g"},
           {"", "env -i /bin/sh -c 'date +%N >stamp'; echo done"}}) {
    expect_as_if_run_once(set_up, script);
  }
}

TEST_F(LaterRuns, AreHeldBackInCAndCpp) {
  expect_as_if_run_once("echo old >log.txt; touch stale.txt", "\"$HELPER\"");
}

TEST_F(LaterRuns, AreHeldBackInPython) {
  if (shell("python3 -c 'import sqlite3'").status != 0) GTEST_SKIP() << "there is no python3";
  expect_as_if_run_once("mkdir data; echo 1 >data/a.txt", R"(python3 -c '
import glob, multiprocessing, os, pathlib, shutil, sqlite3, subprocess, tempfile
os.makedirs("runs/1")
open("runs/1/model", "x").write("weights")
shutil.copytree("data", "runs/data")
with tempfile.NamedTemporaryFile("w", dir=".", delete=False) as draft:
    draft.write(open("data/a.txt").read() + "2")
os.replace(draft.name, "data/a.txt")
db = sqlite3.connect("results.db")
db.execute("create table t (x int) ")
db.commit()
pathlib.Path("made.py").write_text("VALUE = 3")
import made
with multiprocessing.Manager() as manager:
    print(manager.list([made.VALUE])[0])
subprocess.run("echo child >>child.log; cat child.log data/a.txt", shell=True, check=True)
shutil.rmtree("runs/data")
shutil.rmtree("__pycache__", ignore_errors=True)
print(sorted(glob.glob("**", recursive=True)), pathlib.Path("runs/1").resolve())')");
}

TEST_F(LaterRuns, AreHeldBackOnSmallStacksByDescriptorsAndAtLongSocketPaths) {
  if (shell("command -v python3").status != 0) GTEST_SKIP() << "there is no python3";
  expect_as_if_run_once("touch old", R"(python3 -c '
import os, socket, threading
threading.stack_size(32768)
threading.Thread(target=lambda: open("new", "w").close()).start()
os.utime(os.open("old", os.O_RDONLY))
server = socket.socket(socket.AF_UNIX)
server.bind("s" * 70)
server.listen()
print(socket.socket(socket.AF_UNIX).connect("s" * 70), os.remove("s" * 70))')");
}

TEST_F(LaterRuns, NeverFindHalfOfAFolderThatWasTooLargeToKeep) {
  static_cast<void>(shell("mkdir out; cd out; touch a b c d e f g h; truncate -s 100M large"));
  EXPECT_THAT(run_thrice("rm -rf old; mv out old; mkdir out; touch old/x; ls old | wc -l")[1],
              ::testing::AnyOf("1\n", "10\n"));
}

TEST_F(LaterRuns, CostTheFirstOneTimeThatIsRecordedAsOurs) {
  std::filesystem::current_path(path(""));
  write_file("log", "old");
  const TempDirectory directory;
  FileGuard guard(Installation(build_path("lib/bwprobe")).files_library(), directory.path(), true);
  ChildOptions child{.command = {"sh", "-c", "echo $$ >log"}};
  guard.begin_first_run(child);
  ASSERT_TRUE(run_child(child).succeeded());
  std::vector<Process> processes = {{static_cast<std::uint32_t>(std::stoi(read_file("log")))}};
  guard.add_overheads(processes);
  EXPECT_THAT(processes[0].overheads, ElementsAre(Field(&Overhead::duration, ::testing::Gt(0))));
}

TEST_F(LaterRuns, WriteNothingToADescriptorThatTheShellOpened) {
  const Descriptor log(open(path("log").c_str(), O_WRONLY | O_CREAT, 0600));
  run_thrice(fmt::format("bash -c 'echo line >&{}'", log.get()));
  EXPECT_EQ(shell("cat log").out, "line\n");
}

TEST_F(LaterRuns, KeepWhatACompilerCached) {
  EXPECT_THAT(run_thrice("mkdir -p .triton; ls .triton; touch .triton/kernel"),
              ElementsAre("", "kernel\n", "kernel\n"));
}

TEST_F(LaterRuns, LeaveALargeFileAloneThoughTheyCannotRewindIt) {
  ASSERT_EQ(shell("truncate -s 100M large").status, 0);
  run_thrice("echo more >>large");
  EXPECT_EQ(snapshot(), after_first_);
}

TEST_F(LaterRuns, NameAFileThatTheyChangedPastTheHooks) {
  run_thrice("\"$HELPER\" raw; echo x >>seen");
  EXPECT_THAT(losses_,
              ElementsAre(Field(&Loss::what, HasSubstr("raw.txt changed during this run"))));
  EXPECT_TRUE(losses_.at(0).is_side_effect);
}

TEST_F(LaterRuns, ThatStartEarlyNeverSeeWhatTheFirstChangedWhicheverIsAhead) {
  for (const char* late : {"0", "1"}) {
    ASSERT_EQ(shell("rm -rf ./*; echo 1 >count; touch job").status, 0);
    EXPECT_THAT(run_side_by_side(fmt::format("test $RUN != {} || sleep 0.3; ls; cat count; rm job; "
                                             "echo 2 >count; echo x >>log; cat log",
                                             late)),
                ::testing::Each("count\njob\n1\nx\n"));
  }
}

TEST_F(LaterRuns, ThatStartEarlyKeepWhatTheyChangedBeforeTheirTurn) {
  ASSERT_EQ(shell("touch job").status, 0);
  EXPECT_THAT(run_side_by_side("rm job; echo $RUN >own; setsid true; ls; cat own", kSecond / 4),
              ElementsAre("own\n0\n", "own\n1\n"));
}

TEST_F(LaterRuns, ThatStartEarlyWaitForTheirTurnAtWhatCannotBeShared) {
  ASSERT_EQ(shell("touch lock; mkfifo pipe").status, 0);
  const std::string memory = fmt::format("/dev/shm/bwprobe-test-{}", getpid());
  for (const std::string& script : std::vector<std::string>{
           "exec 3<lock; flock -n 3", "exec 3<>pipe", fmt::format("rm -f {}", memory),
           "timeout 9 true",
           "python3 -c 'import fcntl; fcntl.lockf(open(\"lock\"), fcntl.LOCK_SH)'",
           fmt::format("echo >{0}; rm {0}", memory),
           fmt::format(R"(python3 -c 'import socket; socket.socket(socket.AF_UNIX).bind("\0{}")')",
                       memory)}) {
    run_side_by_side(script + "; test $RUN = 1 || sleep 0.3");
    EXPECT_TRUE(has_waited_) << script;
  }
  run_side_by_side("cat lock >/dev/null; rm -r $(mktemp -d); test $RUN = 1 || sleep 1");
  EXPECT_FALSE(has_waited_);
}

TEST_F(LaterRuns, OfARankNameWhatTheyChanged) {
  run_thrice("echo x >>log; touch scratch; rm scratch", false);
  EXPECT_THAT(losses_, ElementsAre(Field(&Loss::what, HasSubstr("this run changed log, as"))));
}

}  // namespace
}  // namespace bwprobe::test
