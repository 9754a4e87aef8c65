// Sums of products, by pattern.
#pragma once

#include <tuple>

#include <heed/tensor/contract.hpp>
#include <heed/tensor/operands.hpp>
#include <heed/tensor/reduce.hpp>

namespace heed {
namespace detail {

struct EinsumInput {
  InplaceVector<Part> parts;
  Dims named;         ///< the parts that are not unit axes
  Subscripts labels;  ///< of those
};

template <std::size_t N>
struct Contraction {
  Fault fault{};
  Shape out{};
  InplaceVector<EinsumInput, N> inputs{};
  InplaceVector<Leaf> axes{};  ///< by label
  Subscripts order{};          ///< the label of each leaf of `out`, or -1 for a unit axis

  constexpr int label(std::string_view name) const {
    for (int i = 0; i < axes.count; ++i) {
      if (axes[i].name == name) return i;
    }
    return -1;
  }

  constexpr Fault add_input(const Match& match) {
    EinsumInput& input = inputs[inputs.count++];
    input.parts = match.parts;
    for (int i = 0; i < match.parts.count; ++i) {
      const Leaf leaf = match.parts[i].leaf;
      if (leaf.unit()) continue;
      if (leaf.anonymous()) return broke<axis_needs_a_name>(leaf);
      if (label(leaf.name) < 0 && axes.full()) return broke<too_many_axes>(leaf);
      if (label(leaf.name) < 0) axes.push(leaf);
      if (input.labels.find(label(leaf.name)) >= 0) return broke<axis_occurs_twice>(leaf);
      if (const Fault differ = unify(axes[label(leaf.name)], leaf)) return differ;
      input.named.push(i);
      input.labels.push(label(leaf.name));
    }
    return {};
  }
};

/// The named parts under an ellipsis.
constexpr Shape elided_axes(const Match& match) {
  Shape shape;
  for (const Part& part : match.parts) {
    if (part.ellipsis_axis >= 0 && !part.leaf.unit()) shape.add_axis(part.leaf);
  }
  return shape;
}

/// Builds the result. An ellipsis there stands for that of `widest`, the input that has most axes under its own.
template <std::size_t N>
constexpr Fault plan_einsum_result(Contraction<N>& plan, const Side& right, const Match& widest) {
  Match known;
  for (const Part& part : widest.parts) {
    if (part.ellipsis_axis >= 0) known.parts.push(part);
  }
  Recipe recipe;
  assemble(recipe, right, known, [&](Leaf term) {
    if (plan.label(term.name) < 0) known.fail(broke<axis_is_missing_on_the_left>(term));
    known.add({term}, {});
    return known.parts.count - 1;
  });
  if (known.fault) return known.fault;
  plan.out = recipe.out;
  for (Leaf& leaf : plan.out.leaves) {
    plan.order.push(plan.label(leaf.name));
    if (!leaf.unit()) leaf = plan.axes[plan.label(leaf.name)];
  }
  apply_aliases(plan.out, right);
  return plan.out.fault();
}

template <std::size_t N>
constexpr Contraction<N> plan_einsum(std::string_view pattern, const std::array<const Shape*, N>& shapes,
                                     const Shape& given) {
  const Halves halves = cut_at_arrow(pattern);
  if (halves.fault) return {halves.fault};
  const Side right = parse_side(halves.right, Splits::no, Renames::output);
  if (right.fault) return {right.fault};
  if (std::count(halves.left.begin(), halves.left.end(), ',') + 1 != N) {
    return {broke<einsum_operands_differ_from_pattern>(text(pattern))};
  }

  Contraction<N> plan;
  // Not a std::array, whose initialiser g++ 12 refuses once the file has had any other error.
  InplaceVector<Match, N> matches;
  std::size_t widest = N;
  for (std::size_t operand = 0, start = 0; operand < N; ++operand) {
    std::size_t end = start;
    while (end < halves.left.size() && halves.left[end] != ',') ++end;
    const Side side = parse_side(halves.left.substr(start, end - start), Splits::yes, Renames::input);
    const Match& match = matches[matches.count++] = match_left(side, *shapes[operand], given);
    if (const Fault fault = match.fault ? match.fault : plan.add_input(match)) return {fault};
    if (side.find(ellipsis) >= 0 && (widest == N || elided_axes(match).rank() > elided_axes(matches[widest]).rank()))
      widest = operand;
    start = end + 1;
  }
  if (widest == N && right.find(ellipsis) >= 0) return {broke<ellipsis_is_missing_on_the_left>(text(ellipsis))};
  for (std::size_t operand = 0; operand < N && widest < N; ++operand) {
    const Shape lead = elided_axes(matches[widest]);
    const Shape other = elided_axes(matches[operand]);
    if (const int leaf = first_missing(lead, other); leaf >= 0)
      return {broke<neither_operand_has_all_axes>(other.leaves[leaf])};
  }
  for (const Leaf& size : given.leaves) {
    if (std::none_of(matches.begin(), matches.end(), [&](const Match& match) { return match.find(size.name) >= 0; })) {
      return {broke<size_is_not_used>(size)};
    }
  }
  plan.fault = plan_einsum_result(plan, right, widest < N ? matches[widest] : Match());
  return plan;
}

template <Name Pattern, class Tensors, class Sizes>
struct EinsumCheck;
template <Name Pattern, class... X, class... Given>
struct EinsumCheck<Pattern, std::tuple<const X&...>, std::tuple<const Given&...>> {
  using Raw = typename CommonRaw<std::common_type_t<CommonElement<X...>, int>, X...>::type;
  static constexpr auto plan = plan_einsum<sizeof...(X)>(Pattern.view(), {&X::shape_constant...}, shape_of<Given...>);
};

/// Sums over the dimensions whose labels are not `wanted`.
template <class Raw, class Wanted>
void sum_unwanted(Raw& x, Subscripts& labels, const Wanted& wanted) {
  const Subscripts kept = labels_where(labels, wanted);
  if (kept.count == labels.count) return;
  const Subscripts order = joined(kept, labels_where(labels, [&](int label) { return !wanted(label); }));
  x = as_raw(std::type_identity<Raw>(), reduced(Sum(), permuted(x, positions(labels, order)), kept.count));
  labels = kept;
}

/// Contracts in the cheapest order, summing over each axis as soon as nothing later needs it.
template <class Raw, std::size_t N>
Raw run_einsum(std::array<Raw, N> operands, const std::array<const Shape*, N>& shapes, const Contraction<N>& plan,
               const Sizes& given, const Operation& operation) {
  std::array<Index, max_rank> sizes{};
  sizes.fill(dynamic);
  for (std::size_t i = 0; i < N; ++i) {
    const EinsumInput& input = plan.inputs[i];
    operands[i] = relaid(operands[i], [&](const Layout& layout) {
      return take_apart(layout, *shapes[i], input.parts, given, operation).select(input.named);
    });
    for (int dim = 0; dim < input.labels.count; ++dim) {
      const Index size = value_of(operands[i]).layout[dim].size;
      const Index known = std::exchange(sizes[input.labels[dim]], size);
      if (known != dynamic && known != size)
        expect_size(operation.describe(), plan.axes[input.labels[dim]].name, known, size);
    }
  }

  std::array<Subscripts, N> labels;
  std::array<LabelSet, N> sets;
  for (std::size_t i = 0; i < N; ++i) sets[i] = set_of(labels[i] = plan.inputs[i].labels);
  const Subscripts out = labels_where(plan.order, [](int label) { return label >= 0; });
  // Whether the result has a label, or an operand other than those two.
  const auto needed_beside = [&](std::size_t a, std::size_t b) {
    LabelSet needed = set_of(out);
    for (std::size_t i = 0; i < N; ++i) needed |= i == a || i == b ? 0 : sets[i];
    return [needed](int label) { return (needed >> label & 1) != 0; };
  };
  for (std::size_t i = 0; i < N; ++i) {
    sum_unwanted(operands[i], labels[i], needed_beside(i, i));
    sets[i] = set_of(labels[i]);
  }

  std::array<OperandPair, N - 1> steps;
  if constexpr (N > 2) steps = contraction_order(sets, set_of(out), sizes);
  for (const OperandPair& step : steps) {
    const auto [a, b] = step;
    const Subscripts& left = labels[a];
    const Subscripts both = joined(left, labels_where(labels[b], [&](int label) { return left.find(label) < 0; }));
    const Subscripts kept = &step == &steps.back() ? out : labels_where(both, needed_beside(a, b));
    operands[a] = contracted(operands[a], left, std::exchange(operands[b], {}), labels[b], kept);
    sets[a] = set_of(labels[a] = kept);
    sets[b] = 0;
  }
  return permuted(N == 1 ? copied(operands[0]) : operands[0], positions(labels[0], plan.order));
}

template <class Raw, class... X, class... Given>
[[gnu::noinline]] Raw einsum_of(const std::tuple<const X&...>& tensors, const std::tuple<const Given&...>& sizes,
                                const Contraction<sizeof...(X)>& plan, const Operation& operation) {
  auto operands = std::apply([](const X&... x) { return std::array<Raw, sizeof...(X)>{operand<Raw>(x)...}; }, tensors);
  return run_einsum(std::move(operands), {&X::shape_constant...}, plan, std::apply(sizes_of<Given...>, sizes),
                    operation);
}

/// A tuple of the argument if it is a tensor (or, with `Tensors` false, if it is not), or else an empty one.
template <bool Tensors, class Argument>
auto keep_if(const Argument& argument) {
  if constexpr (AnyTensor<Argument> == Tensors) {
    return std::tuple<const Argument&>(argument);
  } else {
    return std::tuple<>();
  }
}

}  // namespace detail

/// Multiplies tensors and sums over the axes that the right side lacks. Groups work as in `rearrange`, and the sizes
/// that they need follow the tensors.
template <Name Pattern, AnyTensor First, class... Rest>
  requires((AnyTensor<Rest> || detail::SizeArgument<Rest>) && ...)
auto einsum(const First& first, const Rest&... rest) {
  auto tensors = std::tuple_cat(std::tie(first), detail::keep_if<true>(rest)...);
  auto sizes = std::tuple_cat(detail::keep_if<false>(rest)...);
  using Check = detail::EinsumCheck<Pattern, decltype(tensors), decltype(sizes)>;
  using Raw = typename Check::Raw;
  constexpr bool one_type = detail::KeepsVars<Raw, First, Rest...>;
  static_assert(sizeof(detail::Require<one_type, detail::var_keeps_its_element_type, First, Rest...>) != 0);
  if constexpr (detail::fails<Check> || !one_type) {
    return detail::refuse<detail::Placeholder<Raw>>(sizeof(detail::Diagnostic<Check>));
  } else {
    return detail::wrap<Check>(detail::einsum_of<Raw>(tensors, sizes, Check::plan, {"einsum", Pattern.view()}));
  }
}

}  // namespace heed
