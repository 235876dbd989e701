// Writes a made-up capture of one loop, for the browser's tests.
//
// many_launches FILE.bwprobe LAUNCHES

#include "capture/capture_file.h"
#include "capture/files.h"
#include "tests/support/made_up_program.h"

int main(int argc, char** argv) {
  using namespace bwprobe;
  if (argc != 3) return 2;
  test::Program program;
  program.launch({.duration = 2 * test::kMicrosecond}, std::stoi(argv[2]));
  program.sync();
  OutputFile file(argv[1]);
  save_capture(program.capture(), file);
}
