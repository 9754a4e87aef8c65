// Reductions, sums of columns, and running sums.
#pragma once

#include "device/cuda/kernels/operands.hpp"

namespace heed::detail::cuda {

/// Folds `term(row, j)` for each `j` below `columns`, and calls `finish(row, total)` on one thread. If there are few
/// rows, each is cut into parts so that the whole GPU has work.
template <class T, class Fold, class Term, class Finish>
void fold_rows(Index rows, Index columns, T identity, const Fold& fold, const Term& term, const Finish& finish) {
  const Index parts = rows >= 1024 ? 1 : std::clamp<Index>(columns / 8192, 1, 1024), length = divide_up(columns, parts);
  const Buffer<T> buffer(parts > 1 ? rows * parts : 0);
  T* totals = buffer.data();
  for_each_row(rows * parts, length, [=] __device__(Index part, Team team) {
    const Index row = part / parts, first = part % parts * length;
    const T total =
        team.fold(min(length, columns - first), identity, fold, [&](Index j) { return term(row, first + j); });
    if (team.lane == 0 && parts == 1) finish(row, total);
    if (team.lane == 0 && parts > 1) totals[part] = total;
  });
  for_each_row(parts > 1 ? rows : 0, parts, [=] __device__(Index row, Team team) {
    const T total = team.fold(parts, identity, fold, [&](Index j) { return totals[row * parts + j]; });
    if (team.lane == 0) finish(row, total);
  });
}

/// Any of `Reductions`. A bool is 0 or 1, so `Any` is a maximum and `All` a minimum.
struct FoldByOpcode {
  enum class Kind { sum, product, maximum, minimum };
  Kind kind;

  template <class T>
  __device__ T operator()(T total, T x) const {
    if (kind == Kind::sum) return total + x;
    if (kind == Kind::product) return total * x;
    return kind == Kind::maximum ? Max()(total, x) : Min()(total, x);
  }
};

template <class T>
void reduce_as(const Reduce& job) {
  using enum FoldByOpcode::Kind;
  // In the order of `Reductions`.
  const std::array<std::pair<FoldByOpcode::Kind, T>, Reductions::count> folds{{{sum, 0},
                                                                               {sum, 0},
                                                                               {product, 1},
                                                                               {maximum, Max::identity<T>()},
                                                                               {minimum, Min::identity<T>()},
                                                                               {maximum, 0},
                                                                               {minimum, 1}}};
  const int kept = job.y.layout->rank();
  Layout outer = *job.x.layout;
  outer.count = kept;
  const Layout inner = dimensions_where(*job.x.layout, [&](int dim) { return dim >= kept; });
  const Walk<2> rows({job.y.layout, &outer});
  const Walk<1> columns({&inner});
  const Elements y(job.y), x(job.x);
  const bool is_mean = job.opcode == Reductions::of<Mean>();
  fold_rows(
      rows.count, columns.count, folds.at(job.opcode).second, FoldByOpcode{folds.at(job.opcode).first},
      [=] __device__(Index row, Index j) { return x.load<T>(rows.at(row)[1] + columns.at(j)[0]); },
      [=] __device__(Index row, T total) {
        y.store(rows.at(row)[0], is_mean ? total / static_cast<T>(columns.count) : total);
      });
}

inline void reduce(const Reduce& job) {
  if (job.opcode == no_opcode)
    throw Error("the device 'cuda' has no kernel for a reduction of your own; use heed's own operations, or the CPU");
  if (job.x.type.kind == Elements::Kind::floating_point) return reduce_as<double>(job);
  job.x.type == element_type<std::uint64_t> ? reduce_as<std::uint64_t>(job) : reduce_as<std::int64_t>(job);
}

/// sums[j] += term(i, j) for each row `i`. Neighbouring threads read neighbouring columns.
template <class Term>
void add_column_sums(Index rows, Index columns, float* sums, const Term& term) {
  const Index parts = std::min<Index>(divide_up(rows, 32), 256);
  const Buffer<float> buffer(parts * columns);
  float* partial = buffer.data();
  for_each_index(parts * columns, [=] __device__(Index at) {
    float sum = 0;
    for (Index i = at / columns; i < rows; i += parts) sum += term(i, at % columns);
    partial[at] = sum;
  });
  for_each_index(columns, [=] __device__(Index j) {
    float sum = 0;
    for (Index part = 0; part < parts; ++part) sum += partial[part * columns + j];
    sums[j] += sum;
  });
}

inline void sum_rows(const SumRows<float>& job) {
  add_column_sums(job.rows, job.columns, job.sums,
                  [=] __device__(Index i, Index j) { return job.x[i * job.x_stride + j]; });
}

/// A warp takes a line, 32 elements at a time.
template <class T>
void cumulative_sum_as(const CumulativeSum& job) {
  const Layout& layout = *job.x.layout;
  const Index size = layout[job.dim].size, inner = layout.elements(job.dim + 1, layout.rank());
  const Index x_start = layout.offset, y_start = job.y.layout->offset;
  const Elements y(job.y), x(job.x);
  const bool backwards = job.backwards;
  for_each_row(layout.elements(0, job.dim) * inner, warp_size, [=] __device__(Index line, Team team) {
    T before = 0;
    for (Index i = team.lane; i - team.lane < size; i += warp_size) {
      const Index at = (line / inner * size + (backwards ? size - 1 - i : i)) * inner + line % inner;
      T sum = i < size ? x.load<T>(x_start + at) : T{0};
      for (int distance = 1; distance < warp_size; distance *= 2) {
        const T earlier = __shfl_sync(whole_warp, sum, max(team.lane - distance, 0));
        if (team.lane >= distance) sum += earlier;
      }
      if (i < size) y.store(y_start + at, before + sum);
      before += __shfl_sync(whole_warp, sum, warp_size - 1);
    }
  });
}

inline void cumulative_sum(const CumulativeSum& job) {
  if (job.x.type.kind == Elements::Kind::floating_point) return cumulative_sum_as<double>(job);
  cumulative_sum_as<std::int64_t>(job);
}

}  // namespace heed::detail::cuda
