// y = x weightᵀ + bias on untyped rows, with its gradient.
#pragma once

#include <heed/backend/portable/gemm.hpp>
#include <heed/backend/portable/rows.hpp>
#include <heed/nn/features.hpp>
#include <heed/nn/parameters.hpp>

namespace heed::detail {

template <class T>
struct AffineVjp {
  Index rows, in, out;
  Sink<T> dx, dw, db, d_base;  ///< the last is for what the result was added to
  Saved<T> input, matrix;

  void operator()(const Array<T>& gradient) const {
    const Matrix<T> dy{gradient.address(), out};
    if (dx) {
      bool accumulate = false;
      T* target = dx.open(accumulate).address();
      launch(Gemm<T>{rows, in, out, dy, {unpacked(*matrix).address(), in}, target, in, accumulate});
    }
    if (dw) launch(Gemm<T>{out, in, rows, dy.transposed(), {(*input).address(), in}, dw.zeroed().address(), in, true});
    if (db) launch(SumRows<T>{rows, out, dy.data, out, db.zeroed().address()});
    d_base.take(gradient);
  }
};

template <class T>
struct Affine {
  Weight<T> weight;  ///< `out in`
  Traced<T> bias{};  ///< may be absent

  Index outputs() const { return weight.values.value.layout[0].size; }
  Index inputs() const { return weight.values.value.layout[1].size; }

  /// The matrix for a job that can read a packed one: null unless it is plain.
  const T* plain() const { return packed_format(weight.values.value) ? nullptr : weight.values.value.address(); }

  void compute(const Array<T>& x, Index rows, const Array<T>& y) const {
    const Gemm<T> job{rows,        outputs(), inputs(), {x.address(), inputs()}, {plain(), 1, inputs()},
                      y.address(), outputs(), false,    bias.value.address()};
    if constexpr (std::is_same_v<T, float>) {
      if (const PackedMatrix* packed = packed_format(weight.values.value)) return launch(PackedGemm{job, packed});
    }
    launch(job);
  }

  Traced<T> operator()(const Traced<T>& x, const Sizes& result_sizes) const {
    const Index rows = x.value.layout.elements() / std::max<Index>(inputs(), 1);
    auto y = Array<T>::uninitialised(result_sizes);
    compute(x.value, rows, y);
    return record(std::move(y), {&x, &weight.values, &bias}, [&] { return backward(x, rows); });
  }

  /// `y + (*this)(x)` for a map without a bias. It writes over `y`, which must be new and dense.
  Traced<T> added_to(const Traced<T>& y, const Traced<T>& x) const {
    const Index rows = x.value.layout.elements() / inputs();
    launch(Gemm<T>{rows,
                   outputs(),
                   inputs(),
                   {x.value.address(), inputs()},
                   {plain(), 1, inputs()},
                   y.value.address(),
                   outputs(),
                   true});
    return record(y.value, {&y, &x, &weight.values}, [&] { return backward(x, rows, y.sink()); });
  }

 private:
  AffineVjp<T> backward(const Traced<T>& x, Index rows, const Sink<T>& d_base = {}) const {
    return {rows,        inputs(), outputs(), x.sink(),           weight.values.sink(),
            bias.sink(), d_base,   x.value,   weight.values.value};
  }
};

}  // namespace heed::detail
