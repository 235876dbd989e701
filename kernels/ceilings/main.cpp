// bwprobe-ceilings GPU [CUBLAS]: measures the GPU with this number or UUID, and writes one ceilings
// record to its standard output. Given the path of cuBLAS, it measures only products of matrices.

#include <iostream>

#include "capture/encoding.h"
#include "kernels/ceilings/measure.h"
#include "kernels/ceilings/select_device.h"

int main(int argc, char** argv) try {
  bwprobe::Ceilings ceilings{bwprobe::ceilings::select_device(argc > 1 ? argv[1] : "0")};
  if (argc > 2) {
    ceilings.products = bwprobe::ceilings::measure_products(ceilings.device, argv[2]);
    bwprobe::ceilings::check_conditions(ceilings);
  } else {
    bwprobe::ceilings::measure_bandwidth(ceilings);
    bwprobe::ceilings::check_conditions(ceilings);
    bwprobe::ceilings::measure_host_side(ceilings);
  }
  std::string record;
  bwprobe::encoding::put_record(record, ceilings);
  std::cout << record;
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
