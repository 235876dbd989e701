#pragma once

#include "probe/host/sampler.h"
#include "probe/launcher/installation.h"
#include "probe/launcher/program.h"
#include "probe/launcher/run_directory.h"
#include "tests/support/paths.h"

namespace bwprobe::test {

// Runs a program with the guest in it, which needs no GPU until the program starts CUDA.
inline ChildResult run_with_guest(ProgramOptions program, Capture& capture) {
  const RunDirectory directory({}, Installation(build_path("lib/bwprobe")).guest_library());
  program.environment.insert(directory.environment().begin(), directory.environment().end());
  program.input = -1;
  program.outputs = {-1, -1};
  host::Sampler sampler(directory.path());
  sampler.start();
  const ChildResult result = run_program(program);
  directory.read_spools(capture);
  sampler.move_into(capture);
  return result;
}

}  // namespace bwprobe::test
