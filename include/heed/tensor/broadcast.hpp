// Lining operands up by name.
#pragma once

#include <heed/tensor/handle.hpp>

namespace heed::detail {

template <std::size_t N>
struct Alignment {
  Fault fault{};
  Shape out{};
  std::size_t leader = 0;      ///< the operand that has all the axes
  std::array<Dims, N> dims{};  ///< for each operand, its leaf for each leaf of `out`, or -1
};

/// A leaf of `other` that `leader` lacks, or -1. Anonymous leaves match only between tensors of the same axes.
constexpr int first_missing(const Shape& leader, const Shape& other) {
  if (!compare(leader, other)) return -1;
  for (int i = 0; i < other.leaves.count; ++i) {
    if (!other.leaves[i].unit() && leader.find(other.leaves[i].name) < 0) return i;
  }
  return -1;
}

template <std::size_t N>
constexpr Alignment<N> align_to(const std::array<const Shape*, N>& shapes, std::size_t leader) {
  Alignment<N> plan{.leader = leader};
  const Shape& lead = *shapes[leader];
  for (int i = 0; i < lead.leaves.count; ++i) {
    if (Leaf leaf = lead.leaves[i]; !leaf.unit()) {
      for (std::size_t operand = 0; operand < N; ++operand) {
        const Shape& shape = *shapes[operand];
        const int dim = leaf.anonymous() && !compare(lead, shape) ? i : shape.find(leaf.name);
        if (const Fault fault = dim < 0 ? Fault() : unify(leaf, shape.leaves[dim])) return {fault};
        plan.dims[operand].push(dim);
      }
      plan.out.add_leaf(leaf);
    }
    if (lead.ends.find(i + 1) >= 0) plan.out.end_axis();
  }
  return plan;
}

/// Lines up operands with the first among the first `candidates` that has all the axes.
template <std::size_t N>
constexpr Alignment<N> plan_broadcast(const std::array<const Shape*, N>& shapes, std::size_t candidates = N) {
  for (const Shape* shape : shapes) {
    if (shape->refused()) return {reported_already};
  }
  InplaceVector<Leaf, N> missing;
  for (std::size_t leader = 0; leader < candidates; ++leader) {
    for (const Shape* shape : shapes) {
      const int leaf = first_missing(*shapes[leader], *shape);
      if (leaf >= 0 && missing.count == static_cast<int>(leader)) missing.push(shape->leaves[leaf]);
    }
    if (missing.count == static_cast<int>(leader)) return align_to(shapes, leader);
  }
  if (missing[0].anonymous()) return {broke<axis_needs_a_name>(missing[0])};
  if (candidates == 1) return {broke<tensor_has_no_such_axis>(missing[0])};
  return {broke<neither_operand_has_all_axes>(missing[candidates > 1], missing[0])};
}

template <class... X>
struct Broadcast {
  static constexpr auto plan = plan_broadcast<sizeof...(X)>({&X::shape_constant...});
};

/// Broadcasting that may not go beyond the axes of `To`.
template <class To, class From>
struct BroadcastTo {
  static constexpr auto plan = plan_broadcast<2>({&To::shape_constant, &From::shape_constant}, 1);
};

/// The sizes of the result, once all operands are seen to agree on them.
template <std::size_t N>
Sizes common_sizes(std::string_view operation, const Alignment<N>& plan, const std::array<const Layout*, N>& layouts) {
  const Sizes sizes = layouts[plan.leader]->select(plan.dims[plan.leader]).sizes();
  for (std::size_t operand = 0; operand < N; ++operand) {
    for (int i = 0; i < sizes.count; ++i) {
      const int dim = plan.dims[operand][i];
      if (dim >= 0) expect_size(operation, plan.out.leaves[i].name, sizes[i], (*layouts[operand])[dim].size);
    }
  }
  return sizes;
}

template <class Raw>
Raw stretched(const Raw& x, const Dims& dims, const Sizes& sizes) {
  return relaid(x, [&](const Layout& layout) { return layout.broadcast(dims, sizes); });
}

}  // namespace heed::detail
