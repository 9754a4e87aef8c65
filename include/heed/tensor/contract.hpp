// The untyped core of einsum: a contraction of two arrays, lowered to strided matrix products.
#pragma once

#include <bit>

#include <heed/backend/portable/gemm.hpp>
#include <heed/tensor/copy.hpp>

namespace heed::detail {

/// A number for each dimension of an array; dimensions with the same number are the same axis.
using Subscripts = InplaceVector<int>;

template <class Keep>
constexpr Subscripts labels_where(const Subscripts& labels, const Keep& keep) {
  Subscripts kept;
  for (const int label : labels) {
    if (keep(label)) kept.push(label);
  }
  return kept;
}

constexpr Subscripts joined(Subscripts labels, const Subscripts& more) {
  for (const int label : more) labels.push(label);
  return labels;
}

/// Where each of `wanted` stands among `labels`.
constexpr Dims positions(const Subscripts& labels, Subscripts wanted) {
  for (int& label : wanted) label = labels.find(label);
  return wanted;
}

/// A bit for each label.
using LabelSet = unsigned;

constexpr LabelSet set_of(const Subscripts& labels) {
  LabelSet set = 0;
  for (const int label : labels) set |= 1U << label;
  return set;
}

/// Two operands to contract. The result takes the place of the first.
struct OperandPair {
  std::size_t first = 0, second = 1;
};

/// The order with the fewest multiplications, by dynamic programming over the subsets of the operands. That takes 3^N
/// steps, so those beyond the tenth follow one by one.
template <std::size_t N>
std::array<OperandPair, N - 1> contraction_order(const std::array<LabelSet, N>& inputs, LabelSet out,
                                                 const std::array<Index, max_rank>& sizes) {
  constexpr std::size_t searched = std::min<std::size_t>(N, 10);
  struct Subset {
    LabelSet labels = 0;  ///< of its contraction
    double cost = 0;
    unsigned left = 0;  ///< the cheapest way to cut it in two; this part has its lowest operand
  };
  std::array<Subset, 1U << searched> subsets;
  for (unsigned set = 1; set < subsets.size(); ++set) {
    LabelSet inside = 0, outside = out;
    for (std::size_t i = 0; i < N; ++i) (i < searched && (set >> i & 1) != 0 ? inside : outside) |= inputs[i];
    Subset& best = subsets[set] = {inside & outside};
    for (unsigned left = (set - 1) & set; left > 0; left = (left - 1) & set) {
      if (std::countr_zero(left) != std::countr_zero(set)) continue;
      const Subset &a = subsets[left], &b = subsets[set ^ left];
      double cost = 1;
      for (LabelSet rest = a.labels | b.labels; rest != 0; rest &= rest - 1) cost *= sizes[std::countr_zero(rest)];
      cost += a.cost + b.cost;
      if (best.left == 0 || cost <= best.cost) best = {best.labels, cost, left};
    }
  }

  std::array<OperandPair, N - 1> steps;
  std::size_t count = 0;
  const auto add_steps = [&](const auto& self, unsigned set) -> std::size_t {
    if (const unsigned left = subsets[set].left; left != 0) {
      const OperandPair pair{self(self, left), self(self, set ^ left)};
      steps[count++] = pair;
    }
    return std::countr_zero(set);
  };
  add_steps(add_steps, subsets.size() - 1);
  for (std::size_t i = searched; i < N; ++i) steps[i - 1] = {0, i};
  return steps;
}

/// A stack of matrices: `x` with its dimensions in the order batch, rows, columns.
template <class T>
struct MatrixStack {
  Array<T> array;
  Layout batch;
  Dim rows, columns;

  MatrixStack(const Array<T>& x, const Subscripts& labels, const Subscripts& batches, const Subscripts& down,
              const Subscripts& across)
      : array(permuted(x, positions(labels, joined(joined(batches, down), across)))) {
    const int first = batches.count;
    const int middle = first + down.count;
    // Lines must not overlap, as those of sliding windows do.
    const auto lies_along = [](Dim line, Dim other) {
      return line.stride == 1 && (other.size == 1 || other.stride >= line.size);
    };
    const auto fits = [&](const Layout& layout) {
      rows = layout.merged(first, middle);
      columns = layout.merged(middle, layout.rank());
      return layout.mergeable(first, middle) && layout.mergeable(middle, layout.rank()) &&
             (lies_along(rows, columns) || lies_along(columns, rows));
    };
    if (!fits(array.layout)) {
      array = copied(array);
      fits(array.layout);
    }
    batch = array.layout;
    batch.count = first;
    batch.offset = 0;
  }

  Matrix<T> first() const { return {array.address(), rows.stride, columns.stride}; }
};

/// Each label stands in at least two of `a`, `b` and the result. The result is dense, though not always row-major.
template <class T>
Array<T> contracted(const Array<T>& a, const Subscripts& in_a, const Array<T>& b, const Subscripts& in_b,
                    const Subscripts& out) {
  // Products write rows, so the result's last axis should come from the right factor.
  if (out.count > 0 && in_b.find(out[out.count - 1]) < 0) return contracted(b, in_b, a, in_a, out);

  const Subscripts batch = labels_where(out, [&](int label) { return in_a.find(label) >= 0 && in_b.find(label) >= 0; });
  const Subscripts m = labels_where(out, [&](int label) { return in_b.find(label) < 0; });
  const Subscripts n = labels_where(out, [&](int label) { return in_a.find(label) < 0; });
  const Subscripts k = labels_where(in_a, [&](int label) { return out.find(label) < 0; });
  const Subscripts stored = joined(joined(batch, m), n);
  Sizes sizes;
  for (const int label : stored)
    sizes.push(in_a.find(label) >= 0 ? a.layout[in_a.find(label)].size : b.layout[in_b.find(label)].size);
  if (a.layout.elements() == 0 || b.layout.elements() == 0)
    return permuted(Array<T>::full(sizes, T()), positions(stored, out));

  const auto c = Array<T>::uninitialised(sizes);
  const MatrixStack<T> left(a, in_a, batch, m, k);
  const MatrixStack<T> right(b, in_b, batch, k, n);
  const MatrixStack<T> result(c, stored, batch, m, n);
  const Gemm<T> each{left.rows.size, right.columns.size, left.columns.size, left.first(),
                     right.first(),  c.address(),        right.columns.size};
  launch(BatchedGemm<T>{each, &left.batch, &right.batch, &result.batch});
  return permuted(c, positions(stored, out));
}

}  // namespace heed::detail
