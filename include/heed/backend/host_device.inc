// No include guard: each header that uses the macro includes this, and undefines it at its end.

/// Marks a function that the portable kernels share with those of CUDA. To any compiler but nvcc it is nothing.
#ifdef __CUDACC__
#define HEED_HOST_DEVICE __host__ __device__
#else
#define HEED_HOST_DEVICE
#endif
