#include "device/cuda/blas.hpp"

#include <cublasLt.h>

#include <algorithm>

#include "device/cuda/card.hpp"

namespace heed::detail::cuda {
namespace {

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw Error(std::string("cuBLASLt failed: ") + cublasLtGetStatusString(status));
}

struct Library {
  /// What NVIDIA recommends for Hopper.
  static constexpr std::uint64_t workspace_bytes = 32 << 20;

  Library() { check(cublasLtCreate(&handle)); }

  Buffer<char> workspace{workspace_bytes};
  cublasLtHandle_t handle = nullptr;
  /// A product may be several kernels, between which no other may use the workspace.
  std::mutex lock;
};

/// To cuBLAS, which is column-major, a row-major matrix is its own transpose.
cublasLtMatrixLayoutOpaque_t layout_of(cudaDataType type, const Factor& x, Index rows, Index columns,
                                       std::int32_t batch) {
  if (x.transposed) std::swap(rows, columns);
  cublasLtMatrixLayoutOpaque_t layout{};
  const std::int64_t stride = x.batch_stride;
  check(cublasLtMatrixLayoutInit(&layout, type, columns, rows, x.row_stride));
  if (batch == 1) return layout;
  check(cublasLtMatrixLayoutSetAttribute(&layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &batch, sizeof batch));
  check(cublasLtMatrixLayoutSetAttribute(&layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &stride, sizeof stride));
  return layout;
}

/// The heuristic sees no pointers, and takes each to be a multiple of 256 unless it is told otherwise.
void prefer_aligned(cublasLtMatmulPreference_t preference, cublasLtMatmulPreferenceAttributes_t which,
                    const void* data) {
  const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(data) | 256;
  const auto alignment = static_cast<std::uint32_t>(address & -address);
  check(cublasLtMatmulPreferenceSetAttribute(preference, which, &alignment, sizeof alignment));
}

/// It computes cᵀ = bᵀ aᵀ, so `b` is the library's A.
void multiply_once(Library& library, const BlasProduct& job) {
  cublasLtMatmulDescOpaque_t operation{};
  const std::int32_t on_b = job.b.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
  const std::int32_t on_a = job.a.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
  check(cublasLtMatmulDescInit(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F));
  check(cublasLtMatmulDescSetAttribute(&operation, CUBLASLT_MATMUL_DESC_TRANSA, &on_b, sizeof on_b));
  check(cublasLtMatmulDescSetAttribute(&operation, CUBLASLT_MATMUL_DESC_TRANSB, &on_a, sizeof on_a));

  const cudaDataType type = job.bfloat16 ? CUDA_R_16BF : CUDA_R_32F;
  const auto batch = static_cast<std::int32_t>(job.batch);
  auto a = layout_of(type, job.a, job.m, job.k, batch);
  auto b = layout_of(type, job.b, job.k, job.n, batch);
  auto c = layout_of(CUDA_R_32F, {job.c, false, job.c_stride, job.m * job.c_stride}, job.m, job.n, batch);

  cublasLtMatmulPreferenceOpaque_t preference{};
  check(cublasLtMatmulPreferenceInit(&preference));
  check(cublasLtMatmulPreferenceSetAttribute(&preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                             &Library::workspace_bytes, sizeof Library::workspace_bytes));
  prefer_aligned(&preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, job.b.data);
  prefer_aligned(&preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, job.a.data);
  prefer_aligned(&preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, job.c);
  prefer_aligned(&preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, job.c);

  const std::lock_guard lock(library.lock);
  cudaStream_t stream = Card::instance().stream();
  cublasLtMatmulHeuristicResult_t best{};
  int found = 0;
  check(cublasLtMatmulAlgoGetHeuristic(library.handle, &operation, &b, &a, &c, &c, &preference, 1, &best, &found));
  check(found == 0 ? CUBLAS_STATUS_NOT_SUPPORTED : best.state);
  const float alpha = 1, beta = job.accumulate ? 1 : 0;
  check(cublasLtMatmul(library.handle, &operation, &alpha, job.b.data, &b, job.a.data, &a, &beta, job.c, &c, job.c, &c,
                       &best.algo, library.workspace.data(), Library::workspace_bytes, stream));
}

}  // namespace

void multiply(const BlasProduct& product) {
  static Library& library = *new Library();
  // Many of the library's kernels put the batch along an axis of the grid that ends at 65,535.
  constexpr Index most = 32'768;
  for (Index first = 0; first < product.batch; first += most) {
    BlasProduct part = product;
    part.batch = std::min(most, product.batch - first);
    part.c += first * part.m * part.c_stride;
    for (Factor* x : {&part.a, &part.b})
      x->data = static_cast<const char*>(x->data) + first * x->batch_stride * (part.bfloat16 ? 2 : 4);
    multiply_once(library, part);
  }
}

}  // namespace heed::detail::cuda
