// Matrix products by the system's BLAS, and by a plain loop where that does not apply.
#pragma once

#include <algorithm>
#include <limits>
#include <type_traits>

#include <heed/backend/portable/loop.hpp>
#include <heed/backend/xtensor_blas.hpp>

namespace heed::detail {

template <class T>
void naive_gemm(const Gemm<T>& job) {
  for (Index i = 0; i < job.m; ++i) {
    for (Index j = 0; j < job.n; ++j) {
      T sum = job.bias ? job.bias[j] : T{};
      for (Index p = 0; p < job.k; ++p) sum += job.a(i, p) * job.b(p, j);
      T& c = job.c[i * job.c_stride + j];
      c = job.accumulate ? c + sum : sum;
    }
  }
}

/// A factor as BLAS wants it described; `leading` is 0 if it cannot be.
struct BlasOperand {
  cxxblas::Transpose transpose = cxxblas::NoTrans;
  Index leading = 0;

  template <class T>
  BlasOperand(const Matrix<T>& x, Index rows, Index columns) {
    if ((x.column_stride == 1 || columns == 1) && (rows == 1 || x.row_stride >= columns)) {
      leading = rows == 1 ? columns : x.row_stride;
    } else if ((x.row_stride == 1 || rows == 1) && (columns == 1 || x.column_stride >= rows)) {
      transpose = cxxblas::Trans;
      leading = columns == 1 ? rows : x.column_stride;
    }
  }
};

template <class T>
void portable(const Gemm<T>& job) {
  if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
    const BlasOperand a(job.a, job.m, job.k);
    const BlasOperand b(job.b, job.k, job.n);
    const Index c_stride = job.m == 1 ? job.n : job.c_stride;
    const bool worth_a_call = job.m * job.n * job.k > 64;
    const bool fits =
        std::max({job.m, job.n, job.k, a.leading, b.leading, c_stride}) <= std::numeric_limits<int>::max();
    if (worth_a_call && fits && a.leading > 0 && b.leading > 0) {
      const auto narrow = [](Index value) { return static_cast<int>(value); };
      cxxblas::gemm<int>(cxxblas::RowMajor, a.transpose, b.transpose, narrow(job.m), narrow(job.n), narrow(job.k), T{1},
                         job.a.data, narrow(a.leading), job.b.data, narrow(b.leading), job.accumulate ? T{1} : T{0},
                         job.c, narrow(c_stride));
      for (Index i = 0; job.bias && i < job.m; ++i) {
        for (Index j = 0; j < job.n; ++j) job.c[i * job.c_stride + j] += job.bias[j];
      }
      return;
    }
  }
  naive_gemm(job);
}

template <class T>
void portable(const BatchedGemm<T>& job) {
  Loop<3>({job.c, job.a, job.b}).outer(0, [&](const auto& at) {
    Gemm<T> one = job.each;
    one.c += at[0];
    one.a.data += at[1];
    one.b.data += at[2];
    launch(one);
  });
}

}  // namespace heed::detail
