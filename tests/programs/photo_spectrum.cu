// A transform in two dimensions goes down the columns too, whatever the layout.
#include <cufft.h>

#include "../patterns/fill.h"

constexpr int kSide = 2048;

int main() {
  float* photo = hashed<float>(kSide * kSide);
  auto* spectrum = reinterpret_cast<cufftComplex*>(hashed<float>(kSide * (kSide + 2)));
  cufftHandle plan = 0;
  cufftPlan2d(&plan, kSide, kSide, CUFFT_R2C);
  report([&] { cufftExecR2C(plan, photo, spectrum); });
}
