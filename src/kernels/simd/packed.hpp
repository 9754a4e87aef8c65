// Float weights packed once for inference.
#pragma once

#include "kernels/pages.hpp"
#include "kernels/simd/gemm.hpp"

HWY_BEFORE_NAMESPACE();
namespace heed::detail::HWY_NAMESPACE {

class PackedFloats final : public PackedMatrix {
 public:
  PackedFloats(const float* weight, Index out, Index in)
      : memory_(Panels<>::floats_for(in, out) * sizeof(float)),
        panels_(Matrix<float>{weight, in}.transposed(), in, out, memory_.as<float>().data()) {}

  void multiply(const Gemm<float>& job, Index first_column) const override {
    if (job.m == 0) return;
    share_columns(job,
                  [&](const Gemm<float>& part, Index first) HWY_ATTR { panels_.multiply(part, first_column + first); });
  }

  void copy_column(Index column, float* to) const override { panels_.copy_column(column, to); }

 private:
  Pages memory_;
  Panels<> panels_;
};

}  // namespace heed::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
