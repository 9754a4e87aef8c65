#pragma once

/// Marks a function that the portable kernels share with those of CUDA. To any compiler but nvcc it is nothing.
#ifdef __CUDACC__
#define HEED_HOST_DEVICE __host__ __device__
#else
#define HEED_HOST_DEVICE
#endif
