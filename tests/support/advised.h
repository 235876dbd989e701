#pragma once

#include "analyzers/analysis.h"
#include "tests/support/expect.h"

// The recordings of tests/advice, some with their operators changed afterwards.

namespace bwprobe::test {

// Of a job without its piece of advice, and with it.
inline Diagnosis before(const std::string& job) { return recorded("advice/" + job + ".before"); }
inline Diagnosis after(const std::string& job) { return recorded("advice/" + job + ".after"); }

template <class Change>
Diagnosis with_changed(const std::string& name, Change change) {
  Capture capture = recorded_capture(name);
  change(capture);
  return Analysis(capture).diagnose();
}

// With all of its loops carrying this.
inline Diagnosis with_loops_of(const std::string& name, Carried carried) {
  return with_changed(name, [=](Capture& capture) {
    for (StallSample& sample : capture.stall_samples) {
      for (Op& op : sample.outline) {
        if (op.kind == OpKind::kBranch && op.jump < 0) op.carried = carried;
      }
    }
  });
}

// Its kernels get lines in Python and C's linkage.
inline void as_triton(Capture& capture) {
  const auto rename = [](std::string& name) { name.insert(0, "kernel"); };
  for (KernelShape& shape : capture.processes.at(0).shapes) rename(shape.name);
  for (CounterSample& sample : capture.counter_samples) rename(sample.launch.name);
  for (StallSample& sample : capture.stall_samples) rename(sample.launch.name);
  for (AddressSample& sample : capture.address_samples) {
    rename(sample.launch.name);
    sample.entry.file = "/changed/kernel.py";
  }
}

// Changes each operator of this name, or all of them.
template <class Change>
Diagnosis with_changed_ops(const std::string& job, std::string_view name, Change change) {
  return with_changed("advice/" + job + ".before", [&](Capture& capture) {
    for (TensorOp& op : capture.processes.at(0).tensor_ops) {
      if (name.empty() || op.name == name) change(op);
    }
  });
}

inline Diagnosis with_renamed_op(const std::string& job, std::string_view name, const char* other) {
  return with_changed_ops(job, name, [&](TensorOp& op) { op.name = other; });
}

inline std::string fix(const Diagnosis& diagnosis) { return diagnosis.findings.at(0).fix; }

}  // namespace bwprobe::test
