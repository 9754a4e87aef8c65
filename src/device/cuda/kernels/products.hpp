// Prepares the factors of matrix products for cuBLASLt.
#pragma once

#include <optional>

#include "device/cuda/blas.hpp"
#include "device/cuda/kernels/operands.hpp"

namespace heed::detail::cuda {

/// The nearest bfloat16, and of two the even one.
__device__ inline std::uint16_t to_bfloat16(float value) {
  const auto bits = bits_as<std::uint32_t>(value);
  return static_cast<std::uint16_t>(function::is_nan(value) ? 0x7fffU : (bits + 0x7fffU + (bits >> 16 & 1)) >> 16);
}

/// Tensor cores want rows that start at multiples of 16 bytes.
inline Index padded(Index columns) { return divide_up(columns, 8) * 8; }

/// The matrices of a factor where they lie, or else a padded copy in `room`. `batch` walks the result and this factor.
inline Factor factor_of(Matrix<float> x, Index rows, Index columns, const Walk<2>& batch, bool bfloat16,
                        std::optional<Buffer<char>>& room) {
  const bool transposed = x.column_stride != 1;
  if (transposed) {
    x = x.transposed();
    std::swap(rows, columns);
  }
  if (!bfloat16 && batch.rank == 1 && x.column_stride == 1 && x.row_stride >= columns)
    return {x.data + batch.start.of[1], transposed, x.row_stride, batch.strides[0].of[1]};

  const Index stride = padded(columns), count = batch.count * rows * stride;
  void* copy = room.emplace(count * (bfloat16 ? 2 : 4)).data();
  for_each_index(count, [=] __device__(Index i) {
    const Index row = i / stride, column = i % stride;
    const float value = column < columns ? (&x(row % rows, column))[batch.at(row / rows)[1]] : 0;
    if (bfloat16) {
      static_cast<std::uint16_t*>(copy)[i] = to_bfloat16(value);
    } else {
      static_cast<float*>(copy)[i] = value;
    }
  });
  return {copy, transposed, stride, rows * stride};
}

inline void batched_product(const BatchedGemm<float>& batched, bool bfloat16) {
  const Gemm<float> job = batched.each;
  const Walk<2> of_a({batched.c, batched.a}), of_b({batched.c, batched.b});
  const Index count = of_a.count * job.m * job.n, stride = std::max(job.c_stride, job.n);
  float* c = job.c + batched.c->offset;
  if (count == 0) return;
  const bool starts_apart = job.bias != nullptr || job.k == 0;
  for_each_index(starts_apart ? count : 0, [=] __device__(Index i) {
    float& element = c[i / job.n * stride + i % job.n];
    element = (job.accumulate ? element : 0) + (job.bias ? job.bias[i % job.n] : 0);
  });
  if (job.k == 0) return;
  std::optional<Buffer<char>> left, right;
  multiply({of_a.count, job.m, job.n, job.k, bfloat16, factor_of(job.a, job.m, job.k, of_a, bfloat16, left),
            factor_of(job.b, job.k, job.n, of_b, bfloat16, right), c, stride, job.accumulate || starts_apart});
}

inline void product(const Gemm<float>& job, bool bfloat16) {
  const Layout single;
  batched_product({job, &single, &single, &single}, bfloat16);
}

}  // namespace heed::detail::cuda
