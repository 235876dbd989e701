#include "tests/support/made_up_program.h"

#include <fmt/format.h>

#include <bit>
#include <set>
#include <utility>

#include "analyzers/analysis.h"
#include "capture/normalize.h"

namespace bwprobe::test {
namespace {

constexpr Time kCall = 4 * kMicrosecond;
constexpr std::uint64_t kFirstBuffer = std::uint64_t{1} << 40;
constexpr std::uint64_t kSampledIterations = 7;

Ceilings made_up_ceilings() {
  Ceilings ceilings{.device = {0,
                               "made-up GPU",
                               "uuid",
                               13000,
                               9,
                               0,
                               100,
                               2'000'000,
                               2'600'000,
                               5120,
                               50'000'000,
                               1,
                               2048,
                               32,
                               65536,
                               233472,
                               1024,
                               1024,
                               {1024, 1024, 64},
                               {INT32_MAX, 65535, 65535}},
                    .pinned_upload = 50,
                    .pinned_download = 50,
                    .launch_ns = kCall,
                    .empty_kernel_ns = 600};
  for (const Traffic traffic : {Traffic::kRead, Traffic::kWrite, Traffic::kCopy}) {
    ceilings.points.push_back({traffic, 0, 16 * kMiB, 5000});
    ceilings.points.push_back({traffic, 0, 36 * kMiB, 4100});
    ceilings.points.push_back({traffic, 0, 100 * kMiB, 3000});
  }
  for (const auto& [width, bandwidth] :
       {std::pair(1U, 800.0), {2, 1500}, {4, 2400}, {8, 2900}, {16, 3000}}) {
    ceilings.points.push_back({Traffic::kCopy, width, 1024 * kMiB, bandwidth});
  }
  return ceilings;
}

std::uint64_t address_of(int buffer) { return kFirstBuffer + 2 * kBufferBytes * buffer; }

InstructionTrace trace_of(const Kernel& kernel, std::uint32_t index, const WarpTrace& warp,
                          std::uint64_t shift) {
  const Access& access = kernel.accesses[index];
  const std::uint64_t first_in_block = std::uint64_t{warp.warp} * kWarpSize;
  const std::uint64_t present =
      std::min<std::uint64_t>(kernel.block.count() - first_in_block, kWarpSize);
  const auto lanes = static_cast<std::uint32_t>(access.lanes & ((std::uint64_t{1} << present) - 1));
  InstructionTrace trace{index, access.iterations, access.iterations * std::popcount(lanes)};
  const bool is_global = access.space == Space::kGlobal;
  const std::uint64_t first_thread =
      (is_global ? warp.block * kernel.block.count() : 0) + first_in_block;
  for (std::uint64_t i = 0; i < std::min(access.iterations, kSampledIterations); ++i) {
    const std::uint64_t iteration = i + 1 == kSampledIterations ? access.iterations - 1 : i;
    Request& request = trace.requests.emplace_back(Request{lanes});
    std::optional<std::uint64_t> previous;
    for (std::uint32_t lane = 0; lane < kWarpSize; ++lane) {
      if ((lanes >> lane & 1) == 0) continue;
      const std::uint64_t address = (is_global ? address_of(access.buffer) + shift : 0) +
                                    access.offset(first_thread + lane, iteration);
      if (previous) request.steps.push_back(static_cast<std::int64_t>(address - *previous));
      if (!previous) request.first = address;
      previous = address;
    }
  }
  return trace;
}

AddressSample sample_of(const Kernel& kernel, const LaunchKey& key) {
  AddressSample sample{key, {"/made-up/main.cu", 100}};
  for (const Access& access : kernel.accesses) {
    const auto line = static_cast<std::uint32_t>(sample.instructions.size() + 1);
    sample.instructions.push_back({std::uint64_t{16} * line,
                                   access.space,
                                   access.operation,
                                   access.width,
                                   {"/made-up/main.cu", line, "", access.text}});
  }
  const auto last_warp = static_cast<std::uint32_t>((kernel.block.count() - 1) / kWarpSize);
  for (const std::uint64_t block :
       std::set<std::uint64_t>{0, kernel.grid.count() / 3, kernel.grid.count() - 1}) {
    for (const std::uint32_t index : std::set{0U, std::min(1U, last_warp), last_warp}) {
      WarpTrace& warp = sample.warps.emplace_back(WarpTrace{block, index});
      for (std::uint32_t i = 0; i < kernel.accesses.size(); ++i) {
        warp.traces.push_back(trace_of(kernel, i, warp, key.ordinal * kernel.shift_each_launch));
      }
    }
  }
  for (int buffer = 0; buffer < 3; ++buffer)
    sample.allocations.push_back({address_of(buffer), kernel.buffer_bytes});
  sample.footprint = kernel.footprint;
  sample.code = kernel.code;
  sample.outline = kernel.outline;
  return sample;
}

OpKind kind_of(const Access& access) {
  const bool loads = access.operation == Operation::kLoad;
  if (access.operation == Operation::kAtomic) return OpKind::kAtomic;
  if (access.space == Space::kShared) return loads ? OpKind::kSharedLoad : OpKind::kSharedStore;
  if (access.space == Space::kLocal) return loads ? OpKind::kLocalLoad : OpKind::kLocalStore;
  return loads ? OpKind::kLoad : OpKind::kStore;
}

}  // namespace

Access load(std::uint32_t width, std::uint64_t stride, int buffer) {
  return {Operation::kLoad, width,
          [=](std::uint64_t thread, std::uint64_t) { return thread * stride; }, 1, buffer};
}

Access store(std::uint32_t width, std::uint64_t stride, int buffer) {
  Access access = load(width, stride, buffer);
  access.operation = Operation::kStore;
  return access;
}

Kernel in_a_loop(Kernel kernel, Carried carried, const std::vector<OpKind>& others) {
  std::vector<Op>& ops = kernel.outline = {Op()};
  for (const Access& access : kernel.accesses) ops.push_back({kind_of(access)});
  for (const OpKind kind : others) ops.push_back({kind});
  ops.push_back({.kind = OpKind::kBranch,
                 .is_conditional = true,
                 .jump = 1 - static_cast<std::int32_t>(ops.size()),
                 .carried = carried});
  ops.push_back({OpKind::kExit});
  return kernel;
}

Program::Program() : Program(made_up_ceilings()) {}

Program::Program(const Ceilings& gpu) {
  capture_.recording = {
      "made up", {"./made-up"}, "/made-up", {View::kTimeline, View::kCounters, View::kAddresses}};
  capture_.ceilings = {gpu};
  capture_.tracing_costs = {{}};
  capture_.processes.emplace_back().devices = {capture_.ceilings[0].device};
  add_stream(StreamKind::kLegacy);
}

std::uint32_t Program::add_stream(StreamKind kind) {
  const auto index = static_cast<std::uint32_t>(busy_until_.size());
  process().streams.push_back({1, index, kind});
  busy_until_.push_back(0);
  return index;
}

std::uint32_t Program::site(std::uint32_t line, const std::string& function) {
  const auto [entry, is_new] = sites_.try_emplace({line, function}, sites_.size());
  if (is_new) process().sites.push_back({{{"/made-up/main.cu", line, function}}});
  return entry->second;
}

Call& Program::add_call(CallKind kind, Time duration, std::uint32_t line, std::uint32_t stream) {
  const auto correlation = static_cast<std::uint32_t>(process().calls.size() + 1);
  const Call call{kind, false, thread_, now_, duration, correlation, 1, stream, site(line, "main")};
  now_ += duration + 100;
  return process().calls.emplace_back(call);
}

Time Program::ready_at(std::uint32_t stream) {
  const StreamKind own = process().streams[stream].kind;
  Time ready = std::max(now_, busy_until_[stream]);
  for (std::size_t other = 0; other < busy_until_.size() && own != StreamKind::kNonBlocking;
       ++other) {
    const StreamKind kind = process().streams[other].kind;
    if (kind == StreamKind::kLegacy ||
        (own == StreamKind::kLegacy && kind != StreamKind::kNonBlocking)) {
      ready = std::max(ready, busy_until_[other]);
    }
  }
  return ready;
}

void Program::block_until(Call& call, Time time) {
  now_ = std::max(now_, time + kMicrosecond);
  call.duration = now_ - 100 - call.start;
}

void Program::launch(const Kernel& kernel, int times, std::uint32_t stream) {
  const auto [entry, is_new] =
      shapes_.try_emplace({kernel.name, kernel.grid, kernel.block}, shapes_.size(), 0);
  if (is_new)
    process().shapes.push_back(
        {kernel.name, kernel.grid, kernel.block, kernel.registers, kernel.shared_bytes});
  for (int i = 0; i < times; ++i) {
    const std::uint32_t correlation = add_call(CallKind::kLaunch, kCall, 50, stream).correlation;
    const KernelRun run{ready_at(stream), kernel.duration, entry->second.first, correlation};
    process().kernels.push_back(run);
    busy_until_[stream] = run.end();

    const LaunchKey key{kernel.name, kernel.grid, kernel.block, entry->second.second++};
    if (kernel.has_addresses && key.ordinal < 3)
      capture_.address_samples.push_back(sample_of(kernel, key));
    if (kernel.counters.empty() || key.ordinal > 0) continue;
    CounterSample& sample = capture_.counter_samples.emplace_back(CounterSample{key});
    for (const auto& [metric, value] : kernel.counters) sample.values.push_back({metric, value});
    if (!kernel.lines.empty())
      capture_.line_samples.push_back({key, kernel.lines, kernel.code_run});
  }
}

void Program::spend(Time duration, HostState state, std::uint32_t line) {
  process().host_samples.push_back({now_ + duration / 2, thread_, site(line, "main"), state});
  now_ += duration;
}

void Program::fail_launch(const LaunchFailure& failure) {
  if (process().launch_failures.empty()) process().launch_failures.push_back(failure);
  add_call(CallKind::kFailedLaunch, kCall, 50);
}

void Program::copy(TransferKind kind, std::uint64_t bytes, bool pageable, std::uint32_t line,
                   std::uint64_t host) {
  Call& call = add_call(CallKind::kCopy, kCall, line, 0);
  call.object = kind == TransferKind::kDownload ? host : kFirstBuffer;
  call.other = kind == TransferKind::kUpload ? host : kFirstBuffer;
  const std::uint64_t bandwidth = kind == TransferKind::kOnDevice ? 1500 : pageable ? 10 : 50;
  const Transfer transfer{ready_at(0), static_cast<Time>(bytes / bandwidth) + 1,
                          kind,        pageable,
                          bytes,       call.correlation};
  process().transfers.push_back(transfer);
  busy_until_[0] = transfer.end();
  if (kind != TransferKind::kOnDevice) block_until(call, transfer.end());
}

void Program::sync() {
  block_until(add_call(CallKind::kContextSync, 0, 0), std::ranges::max(busy_until_));
}

void Program::sync_stream(std::uint32_t stream) {
  const Time ready = ready_at(stream);
  block_until(add_call(CallKind::kStreamSync, 0, 0, stream), ready);
}

void Program::record_event(std::uint64_t event, std::uint32_t stream) {
  add_call(CallKind::kEventRecord, kMicrosecond, static_cast<std::uint32_t>(60 + event), stream)
      .object = event;
  events_[event] = busy_until_[stream] = ready_at(stream);
}

void Program::wait_for_event(std::uint32_t stream, std::uint64_t event) {
  add_call(CallKind::kStreamWait, kMicrosecond, 0, stream).object = event;
  busy_until_[stream] = std::max(ready_at(stream), events_[event]);
}

void Program::sync_event(std::uint64_t event) {
  Call& call = add_call(CallKind::kEventSync, 0, 0);
  call.object = event;
  block_until(call, events_[event]);
}

double Program::elapsed_ms(std::uint64_t start, std::uint64_t stop) {
  sync_event(stop);
  Call& call = add_call(CallKind::kEventElapsed, kMicrosecond, 0);
  call.object = start;
  call.other = stop;
  call.amount = events_[stop] - events_[start];
  return static_cast<double>(call.amount) / kMillisecond;
}

void Program::call(CallKind kind, Time duration, std::uint32_t line, std::uint64_t object,
                   std::uint64_t amount) {
  Call& added = add_call(kind, duration, line);
  added.object = object;
  added.amount = amount;
  if (kind == CallKind::kFree) block_until(added, std::ranges::max(busy_until_) + duration);
}

void Program::mark(MarkKind kind, const std::string& name, std::uint64_t key) {
  process().range_marks.push_back({kind, now_++, thread_, key, "", name});
}

double Program::clock(std::uint32_t line, const std::string& function) {
  process().clock_reads.push_back({now_, thread_, site(line, function), 1, now_});
  const Time value = std::exchange(now_, now_ + 37);
  return static_cast<double>(value) / kMillisecond;
}

void Program::print(const std::string& text) {
  capture_.output.push_back({now_ += kMicrosecond, text});
}

double Program::benchmark(const Kernel& kernel) {
  launch(kernel);
  sync();
  const double start = clock(10);
  launch(kernel, 10);
  sync();
  return (clock(20) - start) / 10;
}

Capture Program::capture() const {
  Capture capture = capture_;
  normalize(capture);
  return capture;
}

Diagnosis Program::diagnose() const {
  const Capture whole = capture();
  return Analysis(whole).diagnose();
}

Diagnosis diagnose(const Kernel& kernel) {
  Program program;
  program.print(fmt::format("{:.5f} ms", program.benchmark(kernel)));
  return program.diagnose();
}

}  // namespace bwprobe::test
