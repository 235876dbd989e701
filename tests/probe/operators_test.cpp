#include <filesystem>
#include <sstream>

#include "capture/files.h"
#include "probe/launcher/temp_directory.h"
#include "probe/launcher/versions.h"
#include "probe/operations/schedule.h"
#include "tests/support/command.h"
#include "tests/support/guest_run.h"

namespace bwprobe::test {
namespace {

using ::testing::ElementsAre;

// An operator of its own stands in for one that launches kernels.
constexpr const char* kWithTorch = R"(import ctypes, os, sys, torch
probe = ctypes.CDLL(sys.argv[1])
assert probe.observe(b"libtorch_cpu.so") & 1
library = torch.library.Library("test", "DEF")
library.define("f(Tensor a, Tensor[] b, int[] c, bool d, Tensor? e, float g, bool[] h) -> Tensor")
calls = iter(range(1, 9))
def launches_twice(a, *rest):
    probe.launch(next(calls)); probe.launch(next(calls))
    return a.clone()
library.impl("f", launches_twice, "CPU")
x = torch.ones(4, 8, requires_grad=True)
class Outer(torch.autograd.Function):
    @staticmethod
    def forward(context, a):
        return torch.ops.test.f(a, [a.t(), a.bfloat16().view(1, 1, 1, 2, 2, 8)], [3, 4], True, None, .5, [True, False])
    @staticmethod
    def backward(context, gradient):
        torch.set_float32_matmul_precision("high")
        return torch.ops.test.f(gradient, [], [], False, None, .5, [])
Outer.apply(x).sum().backward()
torch.nested.nested_tensor([x, x[:2]]).relu(); x.to_sparse_csr().to_dense(); torch.cat([x] * 5000)
probe.launch(99)
if os.fork() == 0:
    os._exit(int((x + 1).sum() != 64))
sys.exit(os.wait()[1] != 0)
)";

Process run_script(const std::string& python, const std::string& script) {
  Capture capture;
  std::string output;
  EXPECT_TRUE(run_with_guest({.command = {python, "-Wignore", "-c", script,
                                          helper_path("libobserved_operators.so")},
                              .on_output = [&](int, std::string_view text) { output += text; }},
                             capture)
                  .succeeded())
      << output;
  const auto found = std::ranges::find_if(
      capture.processes, [](const Process& one) { return !one.tensor_ops.empty(); });
  return found == capture.processes.end() ? Process() : *found;
}

// $PYTHONS_WITH_TORCH may name several interpreters, between spaces. They need no GPU.
TEST(OperatorsOfPyTorch, AreReadWithTheirShapesForwardAndBackward) {
  const char* named = std::getenv("PYTHONS_WITH_TORCH");
  if (named == nullptr) GTEST_SKIP() << "PYTHONS_WITH_TORCH is not set";
  std::istringstream pythons(named);
  for (std::string python; pythons >> python;) {
    SCOPED_TRACE(python);
    const Process process = run_script(python, kWithTorch);
    ASSERT_EQ(process.calls_in_ops.size(), 4);
    const CallInOp& forward = process.calls_in_ops[0];
    const TensorOp& op = process.tensor_ops.at(forward.op);
    EXPECT_EQ(op.name, "test::f");
    EXPECT_EQ(process.tensor_ops.at(op.parent).name, "Outer");
    EXPECT_EQ(op.true_arguments, 1 << 3);
    ASSERT_EQ(op.operands.size(), 5);
    EXPECT_EQ(op.operands[0].element, Element::kFloat32);
    EXPECT_THAT(op.operands[1].strides, ElementsAre(1, 8));
    EXPECT_EQ(op.operands[2].element, Element::kBFloat16);
    EXPECT_THAT(op.operands[2].sizes, ElementsAre(1, 1, 1, 2, 2, 8));
    EXPECT_THAT(op.operands[3].sizes, ElementsAre(3, 4));
    EXPECT_THAT(op.operands[4].sizes, ElementsAre(1, 0));
    EXPECT_EQ(forward.continued, 0);
    EXPECT_EQ(process.calls_in_ops[1].continued, 2);
    const CallInOp& backward = process.calls_in_ops[2];
    EXPECT_TRUE(backward.is_backward && !forward.is_backward);
    EXPECT_EQ(backward.sequence, forward.sequence);
    EXPECT_TRUE(process.tensor_ops.at(backward.op).allows_tf32 && !op.allows_tf32);
  }
}

TEST(ProductsOfCublas, AreReadFromItsLogAndEndWithTheirLaunch) {
  const Process process = run_script("python3", R"(import ctypes, sys
probe = ctypes.CDLL(sys.argv[1])
probe.log_product(b"A=0X1 Adesc=[type=R_32F rows=64 cols=301 ld=66 batchCount=5] B=0X2 "
    b"Bdesc=[type=R_32F rows=64 cols=7 ld=64 batchCount=5] Ddesc=[type=R_32F rows=301 cols=7 ld=301] "
    b"computeDesc=[computeType=COMPUTE_32F_FAST_TF32 scaleType=R_32F transa=OP_T] algo=[algoId=24]")
probe.launch(1); probe.launch(2)
probe.log_product(b"no product")
probe.launch(3)
)");
  ASSERT_EQ(process.calls_in_ops.size(), 1);
  const TensorOp& product = process.tensor_ops.at(0);
  EXPECT_TRUE(product.allows_tf32);
  EXPECT_THAT(product.operands.at(0).sizes, ElementsAre(5, 301, 64));
  EXPECT_THAT(product.operands.at(0).strides, ElementsAre(0, 66, 1));
  EXPECT_THAT(product.operands.at(1).sizes, ElementsAre(5, 64, 7));
}

TEST(ReportsOfOperators, CoverTwoStepsAfterEachNewKernelAndLittleOfALongRun) {
  constexpr int kStep = 500;
  constexpr int kLateKernel = 400'000;
  probe::Schedule schedule;
  std::vector<bool> is_on;
  is_on.reserve(1'000'000);
  for (int launch = 0; launch < 1'000'000; ++launch)
    is_on.push_back(
        schedule.note_launch((launch < kStep && launch % 100 == 99) || launch == kLateKernel));
  const auto count = [&](int from, int to) {
    return std::count(is_on.begin() + from, is_on.begin() + to, true);
  };
  EXPECT_EQ(count(0, 3 * kStep - 1), 3 * kStep - 1);
  EXPECT_EQ(count(kLateKernel, kLateKernel + 2 * kStep), 2 * kStep);
  EXPECT_GT(count(4 * kStep, 12 * kStep), kStep);
  EXPECT_LT(count(0, 1'000'000), 100'000);
}

TEST(Versions, ComeFromThePackagesOrFromTheFilesNames) {
  const TempDirectory directory;
  const std::filesystem::path packages = directory.path() / "site-packages";
  for (const char* folder : {"torchvision-0.26.0.dist-info", "torch-2.11.0+cu130.dist-info",
                             "transformers-5.1.dist-info"})
    std::filesystem::create_directories(packages / folder);
  write_file(directory.path() / "libcublas.so.13.0.2", "");
  std::filesystem::create_symlink("libcublas.so.13.0.2", directory.path() / "libcublas.so.13");
  Capture capture;
  Process& process = capture.processes.emplace_back();
  process.libraries = {{"PyTorch", "", packages / "torch/lib/libtorch_cuda.so"},
                       {"cuBLAS", "", directory.path() / "libcublas.so.13"},
                       {"cuDNN", "", "/gone/libcudnn.so.9"}};
  process.sites.emplace_back().model.file = packages / "transformers/models/llama.py";
  EXPECT_EQ(path_of_cublas(capture), directory.path() / "libcublas.so.13");
  find_versions(capture);
  std::vector<std::string> found;
  for (const Library& library : process.libraries)
    found.push_back(library.name + ' ' + library.version + library.path);
  EXPECT_THAT(found,
              ElementsAre("PyTorch 2.11.0+cu130", "cuBLAS 13.0.2", "cuDNN ", "transformers 5.1"));
}

}  // namespace
}  // namespace bwprobe::test
