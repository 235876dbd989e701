#pragma once

// For functions that kernels call too.
#ifdef __CUDACC__
#define BWPROBE_ANYWHERE __host__ __device__ inline
#else
#define BWPROBE_ANYWHERE inline
#endif
