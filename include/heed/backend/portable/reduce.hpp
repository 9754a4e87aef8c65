// The portable kernels that take whole rows: reductions, running sums, extremes, sorting, softmax and sampling.
#pragma once

#include <numeric>
#include <vector>

#include <heed/backend/buffer_pool.hpp>
#include <heed/backend/hash.hpp>
#include <heed/backend/portable/loop.hpp>
#include <heed/backend/portable/vectors.hpp>

namespace heed::detail {

/// The function that a reduction folds with, if it has a strip.
function::Add fold_of(std::type_identity<Sum>);
function::Add fold_of(std::type_identity<Mean>);
function::Multiply fold_of(std::type_identity<Prod>);
function::Maximum fold_of(std::type_identity<Max>);
function::Minimum fold_of(std::type_identity<Min>);
void fold_of(...);

/// Folds the elements of `x`, the first of the loop's two layouts, into `totals`.
template <class Strips, class Reduction, class T, class Total>
void fold_into(const Loop<2>& loop, const T* x, Total* totals) {
  const Index size = loop.levels[0].size, step = loop.levels[0].strides[0], total_step = loop.levels[0].strides[1];
  using Function = decltype(fold_of(std::type_identity<Reduction>()));
  if constexpr (std::is_same_v<T, float> && !std::is_void_v<Function>) {
    if (step == 1 && (total_step == 0 || total_step == 1)) {
      const auto fold = [&](const Loop<2>& share) {
        const Loop<2>::Level rows = share.levels.count > 1 ? share.levels[1] : Loop<2>::Level();
        share.outer(2, [&](const auto& at) {
          Strips::run(FoldStrip<Function, Total>{rows.size, share.levels[0].size, x + at[0], rows.strides[0],
                                                 totals + at[1], rows.strides[1], total_step == 1});
        });
      };
      // No two threads may have the same total.
      return loop.levels[loop.levels.count - 1].strides[1] != 0 ? loop.in_shares(fold) : fold(loop);
    }
  }
  const Reduction reduction{};
  loop.outer(1, [&](const auto& at) {
    const T* from = x + at[0];
    Total* to = totals + at[1];
    if (total_step == 0) {
      Total total = *to;
      for (Index i = 0; i < size; ++i) total = reduction(total, from[i * step]);
      *to = total;
    } else {
      for (Index i = 0; i < size; ++i) to[i * total_step] = reduction(to[i * total_step], from[i * step]);
    }
  });
}

/// What a reduction makes of its total over `count` elements of type `T`.
template <class Reduction, class T, class Total = decltype(Reduction::template identity<T>())>
auto finished(Total total = {}, Index count = 0) {
  if constexpr (requires { Reduction::template finish<T>(total, count); }) {
    return Reduction::template finish<T>(total, count);
  } else {
    return total;
  }
}

template <class Reduction, class T, class Strips = PortableStrips>
void reduce_on_host(const Reduce& job) {
  using Total = decltype(Reduction::template identity<T>());
  using Result = decltype(finished<Reduction, T>());
  const Layout& x = *job.x.layout;
  const int kept = job.y.layout->rank();
  // The totals lie in the order of `x`, so that both are read along their rows.
  Layout target = x;
  target.count = kept;
  target = dense_like(target);
  const Scratch<Total> totals(target.elements());
  std::fill_n(totals.data(), target.elements(), Reduction::template identity<T>());
  while (target.rank() < x.rank()) target.push({x[target.rank()].size, 0});
  fold_into<Strips, Reduction>(Loop<2>({&x, &target}), job.x.as<const T>(), totals.data());
  target.count = kept;
  const Index count = x.elements(kept, x.rank());
  for_each_element<Result, const Total>([count](Result& y, Total total) { y = finished<Reduction, T>(total, count); },
                                        job.y, ArrayRef{totals.data(), &target});
}

template <class T, class Strips = PortableStrips>
void find_extreme_on_host(const FindExtreme& job) {
  const int last = job.x.layout->rank() - 1;
  const Index columns = (*job.x.layout)[last].size;
  in_ranges(job.x.layout->elements(0, last), columns, 1, [&](Index first, Index count) {
    const T* x = job.x.first<const T>() + first * columns;
    Index* positions = job.positions + first;
    if constexpr (std::is_same_v<T, float>) {
      if (job.maximum) return Strips::run(ExtremeStrip<function::Maximum>{count, columns, x, positions});
      Strips::run(ExtremeStrip<function::Minimum>{count, columns, x, positions});
    } else {
      for (Index row = 0; row < count; ++row, x += columns) {
        Index best = 0;
        for (Index i = 1; i < columns && !std::isnan(x[best]); ++i) {
          if ((job.maximum ? x[i] > x[best] : x[i] < x[best]) || std::isnan(x[i])) best = i;
        }
        positions[row] = best;
      }
    }
  });
}

template <class T>
void cumulative_sum_on_host(const CumulativeSum& job) {
  using Total = decltype(Sum::identity<T>());
  using Result = decltype(finished<Sum, T>());
  const Layout& layout = *job.x.layout;
  const Index size = layout[job.dim].size, inner = layout.elements(job.dim + 1, layout.rank());
  std::vector<Total> totals(inner);
  const Index step = job.backwards ? -inner : inner;
  for (Index start = 0, end = layout.elements(); start < end; start += size * inner) {
    const Index first = start + (job.backwards ? (size - 1) * inner : 0);
    const T* in = job.x.first<const T>() + first;
    Result* out = job.y.first<Result>() + first;
    if (inner == 1) {
      Total total = 0;
      for (Index i = 0; i < size; ++i) out[i * step] = static_cast<Result>(total += in[i * step]);
      continue;
    }
    std::fill(totals.begin(), totals.end(), 0);
    for (Index i = 0; i < size; ++i) {
      visit_run([](Result& y, Total& total, T value) { y = static_cast<Result>(total += value); }, inner,
                Run<Result>{out + i * step, 1}, Run<Total>{totals.data(), 1}, Run<const T>{in + i * step, 1});
    }
  }
}

template <class T>
void sort_on_host(const Sort& job) {
  const int last = job.x.layout->rank() - 1;
  const Dim along = (*job.x.layout)[last];
  const Index count = (*job.positions.layout)[last].size;
  using Entry = std::pair<T, Index>;
  const auto less = [](T a, T b) { return a < b || (std::isnan(b) && !std::isnan(a)); };
  const auto before = [&, descending = job.descending](const Entry& a, const Entry& b) {
    const bool rising = less(a.first, b.first);
    return rising || less(b.first, a.first) ? rising != descending : a.second < b.second;
  };
  std::vector<Entry> row(along.size);
  const Layout from = job.x.layout->without(last), to = job.positions.layout->without(last);
  const T* x = job.x.as<const T>();
  Loop<2>({&from, &to}).outer(0, [&](const auto& at) {
    for (Index i = 0; i < along.size; ++i) row[i] = {x[at[0] + i * along.stride], i};
    if (count < along.size / 4) {
      std::partial_sort(row.begin(), row.begin() + count, row.end(), before);
    } else {
      std::sort(row.begin(), row.end(), before);
    }
    for (Index i = 0; i < count; ++i) job.positions.as<Index>()[at[1] + i] = row[i].second;
  });
}

template <class Strips = PortableStrips>
void portable(const Softmax<float>& job) {
  in_ranges(job.rows, job.columns, 1, [&](Index first, Index count) {
    const Index at = first * job.columns;
    if (job.log) return Strips::run(SoftmaxStrip<true>{count, job.columns, job.x + at, job.y + at});
    Strips::run(SoftmaxStrip<false>{count, job.columns, job.x + at, job.y + at});
  });
}

template <class Strips = PortableStrips>
void portable(const SoftmaxBackward<float>& job) {
  in_ranges(job.rows, job.columns, 1, [&](Index first, Index count) {
    const Index at = first * job.columns;
    Strips::run(SoftmaxBackward<float>{count, job.columns, job.dy + at, job.y + at, job.dx + at});
  });
}

template <class T>
void portable(const Categorical<T>& job) {
  for (Index row = 0; row < job.rows; ++row) {
    const T* weight = job.weights + row * job.columns;
    const double total = std::accumulate(weight, weight + job.columns, 0.0);
    if (!(total > 0)) throw_fault(ValueFault::no_probabilities);
    const double threshold = total * random_fraction(job.key, row);
    Index position = 0;
    for (double below = weight[0]; below <= threshold && position + 1 < job.columns;) below += weight[++position];
    job.positions[row] = position;
  }
}

}  // namespace heed::detail
