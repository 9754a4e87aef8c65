// y = x weightᵀ + bias on untyped rows, with its gradient.
#pragma once

#include <heed/backend/portable_gemm.hpp>
#include <heed/backend/portable_rows.hpp>
#include <heed/nn/features.hpp>
#include <heed/nn/parameters.hpp>

namespace heed::detail {

template <class T>
struct Affine {
  Weight<T> weight;  ///< `out in`
  Traced<T> bias{};  ///< may be absent

  Index outputs() const { return weight.values.value.layout[0].size; }
  Index inputs() const { return weight.values.value.layout[1].size; }

  /// Writes `count` outputs of each row, from `first` on, which is a multiple of `PackedMatrix::column_step`.
  void compute(const T* x, Index rows, Index first, Index count, T* y) const {
    Gemm<T> job{rows, count, inputs(), {x, inputs()}, {}, y, count, false, bias ? bias.value.data() + first : nullptr};
    if constexpr (std::is_same_v<T, float>) {
      if (weight.packed) return weight.packed->multiply(job, first);
    }
    job.b = Matrix<T>{weight.values.value.data(), inputs()}.from(first, 0).transposed();
    launch(job);
  }

  Traced<T> operator()(const Traced<T>& x, const Sizes& result_sizes) const {
    const Index in = inputs();
    const Index out = outputs();
    const Index rows = x.value.layout.elements() / std::max<Index>(in, 1);
    auto y = Array<T>::uninitialised(result_sizes);
    compute(x.value.data(), rows, 0, out, y.data());
    const Traced<T>& w = weight.values;
    return record(std::move(y), {&x, &w, &bias}, [&] {
      return [in, out, rows, dx = x.sink(), dw = w.sink(), db = bias.sink(), input = Saved(x.value),
              matrix = Saved(w.value)](const Array<T>& gradient) {
        const Matrix<T> dy{gradient.data(), out};
        if (dx) {
          bool accumulate = false;
          T* target = dx.open(accumulate).data();
          launch(Gemm<T>{rows, in, out, dy, {(*matrix).data(), in}, target, in, accumulate});
        }
        if (dw) launch(Gemm<T>{out, in, rows, dy.transposed(), {(*input).data(), in}, dw.zeroed().data(), in, true});
        if (db) launch(SumRows<T>{rows, out, dy.data, out, db.zeroed().data()});
      };
    });
  }
};

}  // namespace heed::detail
