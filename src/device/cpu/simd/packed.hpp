// Float weights packed once for inference.
#pragma once

#include "device/cpu/pages.hpp"
#include "device/cpu/simd/gemm.hpp"

HWY_BEFORE_NAMESPACE();
namespace heed::detail::HWY_NAMESPACE {

/// The format of weights that were published in bfloat16. They take half the memory, and give float32's very result.
struct NarrowWeights {
  static constexpr Index per_float = 1, row_floats = panel_width / 2, scale_rows = 0;

  static bool suits(const float* weights, Index count) {
    Ints low = hn::Zero(ints);
    for (Index at = 0; at < count; at += 1024) {
      each_vector(std::min<Index>(1024, count - at),
                  [&](auto part) HWY_ATTR { low |= hn::BitCast(ints, part.get(weights + at)); });
      if (!hn::AllTrue(ints, hn::ShiftLeft<16>(low) == hn::Zero(ints))) return false;
    }
    return true;
  }

  static void pack_right(Matrix<float> b, Index depth, Index columns, float* to) {
    const Scratch<float> wide(depth * panel_width);
    if (columns < panel_width) std::fill_n(wide.data(), depth * panel_width, 0.0F);
    pack(b, depth, columns, wide.data(), panel_width);
    for (Index p = 0; p < depth; ++p) narrow_row(wide.data() + p * panel_width, to + p * row_floats);
  }

  static Index left_floats(const Gemm<float>&, Index, Index) { return 0; }
  static LeftBlock pack_left(const Gemm<float>&, Matrix<float> a, Index, Index, float*) {
    return {a, multiply_panel<Left::narrow_right>};
  }
};

template <class Format>
class PackedFloats final : public HostMatrix {
 public:
  PackedFloats(const float* weight, Index out, Index in, Arena& arena)
      : HostMatrix(out, in),
        memory_(arena.take(Panels<Format>::floats_for(in, out))),
        panels_(Matrix<float>{weight, in}.transposed(), in, out, memory_.get()) {}

  void multiply(const Gemm<float>& job, Index first_column) const override {
    if (job.m == 0) return;
    share_rows_or_columns(
        job, [&](const Gemm<float>& part, Index first) HWY_ATTR { panels_.multiply(part, first_column + first); });
  }

  void copy_column(Index column, float* to) const override { panels_.copy_column(column, to); }

 private:
  std::shared_ptr<float> memory_;
  Panels<Format> panels_;
};

}  // namespace heed::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
