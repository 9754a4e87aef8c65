#include <cblas.h>
#include <cublasLt.h>

#include <bit>
#include <vector>

#include "device/checked/queue.hpp"

namespace {

using Layout = cublasLtMatrixLayoutOpaque_t;

cublasStatus_t valid_if(bool holds) { return holds ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_INVALID_VALUE; }

template <class T>
cublasStatus_t set_attribute(T& attribute, const void* value, std::size_t bytes) {
  if (bytes == sizeof attribute) std::memcpy(&attribute, value, bytes);
  return valid_if(bytes == sizeof attribute);
}

/// One matrix of a batch as dense columns of floats.
std::vector<float> widened(const void* data, const Layout& layout, int number) {
  std::vector<float> all(layout.rows * layout.columns);
  for (std::int64_t column = 0; column < layout.columns; ++column) {
    for (std::int64_t row = 0, at = number * layout.batch_stride + column * layout.leading; row < layout.rows;
         ++row, ++at) {
      all[column * layout.rows + row] =
          layout.type == CUDA_R_32F
              ? static_cast<const float*>(data)[at]
              : std::bit_cast<float>(std::uint32_t{static_cast<const std::uint16_t*>(data)[at]} << 16);
    }
  }
  return all;
}

}  // namespace

const char* cublasLtGetStatusString(cublasStatus_t) { return "an unsupported value or parameter was passed"; }
cublasStatus_t cublasLtCreate(cublasLtHandle_t*) { return CUBLAS_STATUS_SUCCESS; }

cublasStatus_t cublasLtMatmulDescInit(cublasLtMatmulDesc_t operation, cublasComputeType_t, cudaDataType scale) {
  *operation = {{CUBLAS_OP_N, CUBLAS_OP_N}};
  return valid_if(scale == CUDA_R_32F);
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t which,
                                              const void* value, std::size_t bytes) {
  return set_attribute(operation->operations[which], value, bytes);
}

cublasStatus_t cublasLtMatrixLayoutInit(cublasLtMatrixLayout_t layout, cudaDataType type, std::uint64_t rows,
                                        std::uint64_t columns, std::int64_t leading) {
  *layout = {type, static_cast<std::int64_t>(rows), static_cast<std::int64_t>(columns), leading, 0, 1};
  return valid_if(rows > 0 && columns > 0 && leading >= layout->rows);
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t layout, cublasLtMatrixLayoutAttribute_t which,
                                                const void* value, std::size_t bytes) {
  return which == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT ? set_attribute(layout->batch, value, bytes)
                                                     : set_attribute(layout->batch_stride, value, bytes);
}

cublasStatus_t cublasLtMatmulPreferenceInit(cublasLtMatmulPreference_t preference) {
  *preference = {{256, 256, 256, 256}, 0};
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t preference,
                                                    cublasLtMatmulPreferenceAttributes_t which, const void* value,
                                                    std::size_t bytes) {
  return which == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES ? set_attribute(preference->workspace, value, bytes)
                                                           : set_attribute(preference->alignments[which], value, bytes);
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t, cublasLtMatmulDesc_t operation,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int wanted,
                                              cublasLtMatmulHeuristicResult_t* results, int* found) {
  const auto sizes = [&](const Layout* x, int which) {
    return operation->operations[which] == CUBLAS_OP_T ? std::pair(x->columns, x->rows)
                                                       : std::pair(x->rows, x->columns);
  };
  const auto [m, k] = sizes(a, 0);
  *results = {*preference, CUBLAS_STATUS_SUCCESS};
  *found = 1;
  return valid_if(wanted == 1 && c == d && m == c->rows && sizes(b, 1) == std::pair(k, c->columns) &&
                  a->type == b->type && c->type == CUDA_R_32F && a->batch == c->batch && b->batch == c->batch &&
                  c->batch < 65'536);
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t, cublasLtMatmulDesc_t operation, const void* alpha, const void* a,
                              cublasLtMatrixLayout_t a_layout, const void* b, cublasLtMatrixLayout_t b_layout,
                              const void* beta, const void* c, cublasLtMatrixLayout_t c_layout, void* d,
                              cublasLtMatrixLayout_t d_layout, const cublasLtMatmulAlgo_t* algorithm, void* workspace,
                              std::size_t workspace_bytes, cudaStream_t stream) {
  const void* operands[]{a, b, c, d, workspace};
  for (int i = 0; i < 5; ++i) {
    heed::CheckedQueue::instance().expect_own(operands[i]);
    if (reinterpret_cast<std::uintptr_t>(operands[i]) % (i < 4 ? algorithm->alignments[i] : 256) != 0)
      return CUBLAS_STATUS_NOT_SUPPORTED;
  }
  if (c != d || c_layout != d_layout || workspace_bytes < algorithm->workspace) return CUBLAS_STATUS_INVALID_VALUE;
  const auto work = [a, b, d, on = *operation, left = *a_layout, right = *b_layout, result = *d_layout,
                     scale = *static_cast<const float*>(alpha), kept = *static_cast<const float*>(beta)] {
    const auto turn = [&](int which) { return on.operations[which] == CUBLAS_OP_T ? CblasTrans : CblasNoTrans; };
    for (int number = 0; number < result.batch; ++number) {
      cblas_sgemm(CblasColMajor, turn(0), turn(1), result.rows, result.columns,
                  turn(0) == CblasTrans ? left.rows : left.columns, scale, widened(a, left, number).data(), left.rows,
                  widened(b, right, number).data(), right.rows, kept,
                  static_cast<float*>(d) + number * result.batch_stride, result.leading);
    }
  };
  return valid_if(heed::emulation::enqueue(stream, work) == cudaSuccess);
}
