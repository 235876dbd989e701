#include "analyzers/chart/chart_of.h"

#include <fmt/format.h>

#include "analyzers/chart/finding_index.h"
#include "analyzers/chart/tracks.h"
#include "text/units.h"

namespace bwprobe {
namespace {

using charting::FindingIndex;
using charting::Labels;

const char* name_of(TransferKind kind) {
  switch (kind) {
    case TransferKind::kUpload:
      return "copy to the GPU";
    case TransferKind::kDownload:
      return "copy from the GPU";
    case TransferKind::kOnDevice:
      return "copy on the GPU";
    case TransferKind::kMemset:
      return "memset";
    default:
      return "copy";
  }
}

std::string name_of_stream(const Process& process, std::uint32_t stream) {
  if (stream == kNoIndex) return "GPU";
  return process.streams[stream].kind == StreamKind::kLegacy
             ? "GPU, default stream"
             : fmt::format("GPU, stream {}", process.streams[stream].id);
}

class ProcessCharter {
 public:
  ProcessCharter(const Scope& scope, const Timeline& timeline, const FindingIndex& findings,
                 Labels& labels)
      : scope_(scope),
        timeline_(timeline),
        process_(*timeline.process),
        findings_(findings),
        labels_(labels),
        chart_{process_.pid} {}

  Chart::Process draw(const std::vector<charting::Timed>& timers,
                      const std::vector<const KernelProfile*>& kernels) {
    charting::add_timers(timers, labels_, chart_);
    label_kernels(kernels);
    add_streams();
    if (!issued_.empty())
      chart_.threads = charting::thread_tracks(process_, {issued_[0].start, end_}, labels_);
    add_ranges();
    place_findings_at_calls();
    place_findings_at_kernels();
    charting::arrange(chart_.timer_spans);
    charting::arrange(chart_.missed_work);
    for (Chart::Track& track : chart_.ranges) charting::arrange(track);
    for (Chart::Track& track : chart_.streams) charting::arrange(track);
    return std::move(chart_);
  }

 private:
  struct DrawnKernel {
    std::pair<std::string, std::string> name_and_range;
    std::uint32_t label = 0;
    Time first_run = kNever;
  };

  void label_kernels(const std::vector<const KernelProfile*>& kernels) {
    for (const KernelProfile* kernel : kernels) {
      const KernelShape& shape = kernel->shape();
      const std::string& range = timeline_.ranges[kernel->group->range].path;
      const Chart::Label label{Chart::Kind::kKernel,
                               kernel->name,
                               format_launch(shape.grid, shape.block),
                               findings_.cause_of(kernel->name, range, shape),
                               {kernel->signature, range}};
      kernels_[kernel->group] = {{kernel->name, range}, labels_.index_of(label)};
    }
  }

  void add_kernels(const Work& work, std::vector<Chart::Slice>& slices) {
    for (std::uint32_t i = work.first_kernel; i < work.first_kernel + work.kernel_count; ++i) {
      const auto kernel = kernels_.find(&timeline_.group_of(i));
      if (kernel == kernels_.end()) continue;
      const KernelRun& run = process_.kernels[i];
      slices.push_back({run.start, run.end(), kernel->second.label});
      kernel->second.first_run = std::min(kernel->second.first_run, run.start);
    }
  }

  void add_streams() {
    std::map<std::uint32_t, std::vector<Chart::Slice>> streams;
    for (const Work& work : timeline_.work) {
      if (!scope_.covers(timeline_, work.range)) continue;
      std::vector<Chart::Slice>& slices = streams[work.call->stream];
      const std::size_t earlier = slices.size();
      add_kernels(work, slices);
      for (const Transfer& copy : work.transfers(process_)) {
        if (scope_.selection->is_kernel) break;
        const std::string detail =
            format_bytes(static_cast<double>(copy.bytes)) + (copy.pageable ? ", pageable" : "");
        slices.push_back({copy.start, copy.end(),
                          labels_.index_of({Chart::Kind::kCopy, name_of(copy.kind), detail})});
      }
      if (slices.size() > earlier) issued_.push_back({work.call->start, work.call->start + 1});
      end_ = std::max(end_, work.gpu_end);
    }
    for (auto& [stream, slices] : streams) {
      if (!slices.empty())
        chart_.streams.push_back({name_of_stream(process_, stream), std::move(slices)});
    }
  }

  // Of a selection, only those in which its work was issued.
  void add_ranges() {
    if (process_.range_marks.empty()) return;
    chart_.ranges =
        charting::range_tracks(process_, std::max(end_, process_.range_marks.back().time), labels_);
    if (scope_.selection->range.empty() && !scope_.selection->is_kernel) return;
    const IntervalSet issued(std::move(issued_));
    for (Chart::Track& track : chart_.ranges) {
      std::erase_if(track.slices, [&](const Chart::Slice& slice) {
        return issued.overlap(slice.start, slice.end) == 0;
      });
    }
    std::erase_if(chart_.ranges, [](const Chart::Track& track) { return track.slices.empty(); });
  }

  // One that has no place yet shows at the first call from its line.
  void place_findings_at_calls() {
    std::vector<bool> is_seen(process_.sites.size());
    for (const Call& call : process_.calls) {
      if (call.site == kNoIndex || is_seen[call.site]) continue;
      is_seen[call.site] = true;
      for (const Location& frame : process_.sites[call.site].frames) {
        for (const std::string& key : findings_.at(frame)) chart_.findings.emplace(key, call.start);
      }
    }
  }

  void place_findings_at_kernels() {
    std::map<std::pair<std::string, std::string>, Time> first_runs;
    for (const auto& [group, kernel] : kernels_) {
      Time& first = first_runs.try_emplace(kernel.name_and_range, kNever).first->second;
      first = std::min(first, kernel.first_run);
    }
    for (const auto& [kernel, first] : first_runs) {
      for (const std::string& key : findings_.about(kernel.first, kernel.second))
        chart_.findings.emplace(key, first);
    }
  }

  const Scope& scope_;
  const Timeline& timeline_;
  const Process& process_;
  const FindingIndex& findings_;
  Labels& labels_;
  Chart::Process chart_;
  std::map<const KernelGroup*, DrawnKernel> kernels_;
  std::vector<Interval> issued_;
  Time end_ = 0;
};

}  // namespace

Chart chart_of(const Analysis& analysis, const Diagnosis& diagnosis, const Selection& selection) {
  const Scope scope = analysis.scope_of(selection);
  Chart chart{analysis.capture().recording.start};
  Labels labels;
  const FindingIndex findings(diagnosis);
  charting::ByProcess<charting::Timed> timers = charting::list_timers(scope, diagnosis);
  charting::ByProcess<const KernelProfile*> kernels;
  for (const KernelProfile* kernel : scope.kernels) kernels[kernel->timeline].push_back(kernel);
  for (const Timeline* timeline : scope.timelines)
    chart.processes.push_back(ProcessCharter(scope, *timeline, findings, labels)
                                  .draw(timers[timeline], kernels[timeline]));
  chart.labels = labels.take();
  return chart;
}

}  // namespace bwprobe
