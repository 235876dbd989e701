// What must hold of every recorded program, whatever else it prints and whatever it calls it.

#include <random>

#include "analyzers/analysis.h"
#include "tests/support/expect.h"

namespace bwprobe::test {
namespace {

constexpr int kTrials = 8;
constexpr int kLinesInTrial = 10;

std::vector<std::string> recorded_programs() {
  return recorded_names({"cases", "features", "frameworks", "pairs", "programs"});
}

class Chatter {
 public:
  explicit Chatter(const std::string& name) {
    std::seed_seq seed(name.begin(), name.end());
    random_.seed(seed);
  }

  std::string line() {
    switch (random_() % 3) {
      case 0:
        return fmt::format(
            "{}: {}", one_of({"PCIe", "NVLink peak", "HBM", "memory bandwidth", "link", "spec"}),
            one_of({"16 GB/s",     "15.75 GB/s",  "31.5 GB/s", "32 GB/s",    "63 GB/s",
                    "64 GB/s",     "128 GB/s",    "300 GB/s",  "450 GB/s",   "600 GB/s",
                    "900 GB/s",    "936 GB/s",    "1008 GB/s", "1555 GB/s",  "1935 GB/s",
                    "2039 GB/s",   "3350 GB/s",   "4800 GB/s", "900.0 GB/s", "2039.0 GB/s",
                    "3352.3 GB/s", "4814.3 GB/s", "1.5 TB/s",  "6 TB/s",     "2 TB/s",
                    "3.35 TB/s",   "4.8 TB/s",    "8 TB/s",    "400 Gb/s",   "100 Gbps",
                    "67 TFLOPS"}));
      case 1:
        return fmt::format("{}: {} {}",
                           one_of({"simulated time", "dt", "timeout", "frame budget", "interval"}),
                           one_of({"0.001", "0.005", "0.01", "0.02", "0.05", "0.1", "0.125", "0.2",
                                   "0.25",  "0.250", "0.5",  "0.75", "1",    "1.0", "1.5",   "2",
                                   "2.5",   "5",     "10",   "16.7", "20",   "25",  "30",    "50",
                                   "60",    "100",   "250",  "500",  "1000"}),
                           one_of({"s", "ms", "us"}));
      default:
        return fmt::format("{}={:.{}f}", one_of({"check", "checksum", "loss", "max error", "norm"}),
                           random_() % 2 == 0
                               ? static_cast<double>(random_() % 64) / 8
                               : std::pow(10, static_cast<double>(random_() % 60'000) / 1e4 - 2),
                           4 + random_() % 3);
    }
  }

  // Before one of the program's lines, after its last, or at the end of one.
  void add_line(Capture& capture, const std::string& text) {
    const std::size_t at = random_() % (capture.output.size() + 1);
    if (at < capture.output.size() && random_() % 3 == 0) {
      capture.output[at].text += fmt::format(" ({})", text);
      return;
    }
    const Time end = capture.recording.start + capture.recording.duration;
    capture.output.insert(capture.output.begin() + static_cast<std::ptrdiff_t>(at),
                          {at < capture.output.size() ? capture.output[at].time : end, text});
  }

 private:
  const char* one_of(std::initializer_list<const char*> words) {
    return std::data(words)[random_() % words.size()];
  }

  std::mt19937 random_;
};

TEST(OutputProperties, ConstantsAndChecksumsRaiseNoAlarmAndNoChecksumIsConfirmed) {
  int correct = 0;
  for (const std::string& name : recorded_programs()) {
    const Capture original = recorded_capture(name);
    if (!alarms(Analysis(original).diagnose()).empty()) continue;
    ++correct;
    Chatter chatter(name);
    for (int trial = 0; trial < kTrials; ++trial) {
      Capture capture = original;
      std::set<std::string> added;
      for (int i = 0; i < (trial % 2 == 0 ? kLinesInTrial : 1); ++i)
        chatter.add_line(capture, *added.insert(chatter.line()).first);
      const Diagnosis diagnosis = Analysis(capture).diagnose();
      EXPECT_EQ(alarms(diagnosis), "") << name << ": " << evidence(diagnosis);
      for (const CheckedNumber& number : diagnosis.numbers) {
        EXPECT_FALSE(added.contains(number.line) && number.line.find('=') != std::string::npos)
            << name << ": " << number.line;
      }
    }
  }
  EXPECT_GT(correct, 70);
}

TEST(OutputProperties, NoLabelHidesAFinding) {
  int faulty = 0;
  for (const std::string& name : recorded_programs()) {
    const Capture original = recorded_capture(name);
    const Diagnosis before = Analysis(original).diagnose();
    if (alarms(before).empty()) continue;
    ++faulty;
    for (const char* label :
         {"MoE dispatch", "KV cache update", "L2 norm", "shared expert", "max pool", "peak finder",
          "init weights", "first layer", "warmup", "overhead", "enqueue", "read back", "baseline",
          "effective", "checksum kernel", "loss", "L2 cache"}) {
      Capture capture = original;
      for (OutputLine& line : capture.output) line.text = fmt::format("{} {}", label, line.text);
      const Diagnosis after = Analysis(capture).diagnose();
      for (const Finding& finding : before.findings) {
        if (finding.severity == Severity::kNote) continue;
        const auto same = std::ranges::find(after.findings, key_of(finding), key_of);
        if (same == after.findings.end()) {
          ADD_FAILURE() << name << " loses " << finding.id << " to " << label;
        } else if (finding.id == "timer-before-sync" || finding.id == "event-wrong-stream") {
          EXPECT_GE(same->severity, Severity::kWarning) << name << ", " << label;
        }
      }
    }
  }
  EXPECT_GT(faulty, 60);
}

}  // namespace
}  // namespace bwprobe::test
