// The loops over tensors of static sizes, worked out at compile time so that the compiler can unroll them.
#pragma once

#include <heed/tensor/einsum.hpp>

namespace heed::detail {

/// A nest of loops over `N` row-major operands. The first `kept` make the result, and the others are reduced.
template <std::size_t N>
struct LoopNest {
  Sizes sizes{};
  std::array<Sizes, N> strides{};
  int kept = 0;

  /// `stride(operand)` gives each one's step along the new loop.
  template <class Stride>
  constexpr void add(Index size, const Stride& stride) {
    sizes.push(size);
    for (std::size_t operand = 0; operand < N; ++operand) strides[operand].push(stride(operand));
  }

  constexpr Index count(int first, int last) const {
    Index product = 1;
    for (int loop = first; loop < last; ++loop) product *= sizes[loop];
    return product;
  }

  /// Where an operand stands at each turn of the loops from `first` to `last`, of which there are `Count`.
  template <Index Count>
  constexpr std::array<int, Count> offsets(std::size_t operand, int first, int last) const {
    std::array<int, Count> all{};
    for (Index turn = 0; turn < Count; ++turn) {
      for (int loop = first; loop < last; ++loop)
        all[turn] += static_cast<int>(turn / count(loop + 1, last) % sizes[loop] * strides[operand][loop]);
    }
    return all;
  }
};

/// The row-major stride of a leaf, or 0 for -1.
constexpr Index static_stride(const Shape& shape, int leaf) {
  Index stride = leaf < 0 ? 0 : 1;
  for (int later = leaf + 1; later < shape.leaves.count; ++later) stride *= shape.leaves[later].size;
  return stride;
}

/// The same for one of the parts that a pattern splits the leaves into.
constexpr Index static_stride(const Shape& shape, const InplaceVector<Part>& parts, int part) {
  if (part < 0) return 0;
  Index stride = static_stride(shape, parts[part].from);
  for (int later = part + 1; later < parts.count && parts[later].from == parts[part].from; ++later)
    stride *= parts[later].leaf.size;
  return stride;
}

// The nest for each kind of plan.

template <std::size_t N>
constexpr LoopNest<N> nest_of(const Alignment<N>& plan, const std::array<const Shape*, N>& shapes) {
  LoopNest<N> nest{.kept = plan.out.leaves.count};
  for (int leaf = 0; leaf < nest.kept; ++leaf)
    nest.add(plan.out.leaves[leaf].size, [&](std::size_t i) { return static_stride(*shapes[i], plan.dims[i][leaf]); });
  return nest;
}

constexpr LoopNest<1> nest_of(const Selection& plan, const std::array<const Shape*, 1>& shapes) {
  LoopNest<1> nest{.kept = plan.rest.count};
  for (const int leaf : joined(plan.rest, plan.chosen))
    nest.add(shapes[0]->leaves[leaf].size, [&](std::size_t) { return static_stride(*shapes[0], leaf); });
  return nest;
}

constexpr LoopNest<1> nest_of(const Recipe& plan, const std::array<const Shape*, 1>& shapes) {
  LoopNest<1> nest{.kept = plan.out.leaves.count};
  for (const int part : plan.order) {
    nest.add(part < 0 ? 1 : plan.parts[part].leaf.size,
             [&](std::size_t) { return static_stride(*shapes[0], plan.parts, part); });
  }
  return nest;
}

template <std::size_t N>
constexpr LoopNest<N> nest_of(const Contraction<N>& plan, const std::array<const Shape*, N>& shapes) {
  Subscripts labels = labels_where(plan.order, [](int label) { return label >= 0; });
  LoopNest<N> nest{.kept = labels.count};
  for (int label = 0; label < plan.axes.count; ++label) {
    if (labels.find(label) < 0) labels.push(label);
  }
  for (const int label : labels) {
    nest.add(plan.axes[label].size, [&](std::size_t i) {
      const EinsumInput& input = plan.inputs[static_cast<int>(i)];
      const int place = input.labels.find(label);
      return static_stride(*shapes[i], input.parts, place < 0 ? -1 : input.named[place]);
    });
  }
  return nest;
}

template <Name Pattern, class... X>
struct FixedEinsumCheck {
  static constexpr auto plan = plan_einsum<sizeof...(X)>(Pattern.view(), {&X::shape_constant...}, shape_of<>);
};

template <class Check, class... X>
struct FixedLoops {
  static constexpr auto nest = nest_of(Check::plan, std::array<const Shape*, sizeof...(X)>{&X::shape_constant...});
  static constexpr Index results = nest.count(0, nest.kept), terms = nest.count(nest.kept, nest.sizes.count);
  template <std::size_t I>
  static constexpr auto outer = nest.template offsets<results>(I, 0, nest.kept);
  template <std::size_t I>
  static constexpr auto inner = nest.template offsets<terms>(I, nest.kept, nest.sizes.count);

  /// Each result is the `fold` of its terms, and each term is `combine` of an element of each operand.
  template <class Result, std::size_t... I>
  [[gnu::always_inline]] static void run(std::index_sequence<I...>, Result* y, const auto& fold, const auto& combine,
                                         const auto*... x) {
#pragma GCC unroll 16
    for (Index i = 0; i < results; ++i) {
      auto total = static_cast<Result>(combine(x[outer<I>[i]]...));
#pragma GCC unroll 16
      for (Index k = 1; k < terms; ++k)
        total = fold(total, static_cast<Result>(combine(x[outer<I>[i] + inner<I>[k]]...)));
      y[i] = total;
    }
  }
};

}  // namespace heed::detail
