// What rearrange, reduce, repeat and rename will do, worked out at compile time.
#pragma once

#include <heed/tensor/match.hpp>

namespace heed::detail {

enum class Verb { rearrange, reduce, repeat };

struct Recipe {
  Fault fault{};
  Shape out{};
  InplaceVector<Part> parts{};
  Dims order{};  ///< the part for each leaf of `out` (-1 for a unit axis), and then those to reduce
};

/// Builds the right side of a pattern from `match`. `part_of(term)` gives the part for a name or number.
template <class PartOf>
constexpr void assemble(Recipe& recipe, const Side& right, const Match& match, const PartOf& part_of) {
  const auto add = [&](int part) {
    recipe.out.add_leaf(part < 0 ? Leaf{"", 1} : match.parts[part].leaf);
    if (!recipe.order.full()) recipe.order.push(part);
  };
  for (const Side::Group& group : right.groups) {
    const int leaves_before = recipe.out.leaves.count;
    for (int term = group.first; term < group.last; ++term) {
      if (right.terms[term].name != ellipsis) {
        add(part_of(right.terms[term]));
        continue;
      }
      for (int part = 0, axis = -1; part < match.parts.count; ++part) {
        const Part& elided = match.parts[part];
        if (elided.ellipsis_axis < 0 || (group.bracketed && elided.leaf.unit())) continue;
        if (!group.bracketed && std::exchange(axis, elided.ellipsis_axis) != elided.ellipsis_axis)
          recipe.out.end_axis();
        add(part);
      }
    }
    if (recipe.out.leaves.count == leaves_before && (group.bracketed || !right.is_ellipsis(group))) add(-1);
    recipe.out.end_axis();
  }
}

constexpr Recipe plan_halves(Verb verb, const Halves& halves, const Shape& in, const Shape& given) {
  if (halves.fault) return {halves.fault};
  const bool forwards = halves.right_splits == Splits::no;
  const Side left = parse_side(halves.left, Splits::yes, Renames::input);
  const Side right = parse_side(halves.right, halves.right_splits, forwards ? Renames::output : Renames::no);
  if (left.fault || right.fault) return {left.fault ? left.fault : right.fault};
  const int elided_left = left.find(ellipsis);
  if (right.find(ellipsis) >= 0 && elided_left < 0) return {broke<ellipsis_is_missing_on_the_left>(text(ellipsis))};
  if (right.find(ellipsis) < 0 && elided_left >= 0 && verb != Verb::reduce) {
    return {broke<axis_is_missing_on_the_right>(text(ellipsis))};
  }
  Match match = match_left(left, in, given);
  if (match.fault) return {match.fault};

  Recipe recipe;
  assemble(recipe, right, match, [&](Leaf term) {
    if (const int part = match.find(term.name); part >= 0) return part;
    if (verb != Verb::repeat) match.fail(broke<axis_is_missing_on_the_left>(term));
    if (!term.anonymous() && given.find(term.name) < 0) match.fail(broke<new_axis_needs_a_size>(term));
    match.add({term}, given);
    return match.parts.count - 1;
  });
  for (int part = 0; part < match.parts.count; ++part) {
    const Leaf leaf = match.parts[part].leaf;
    if (recipe.order.find(part) >= 0 || leaf.unit()) continue;
    if (verb != Verb::reduce) match.fail(broke<axis_is_missing_on_the_right>(leaf));
    if (recipe.order.full()) return {broke<too_many_axes>(leaf)};
    recipe.order.push(part);
  }
  for (const Leaf& size : given.leaves) {
    if (match.find(size.name) < 0) match.fail(broke<size_is_not_used>(size));
  }
  apply_aliases(recipe.out, right);
  match.fail(recipe.out.fault());
  recipe.fault = match.fault;
  recipe.parts = match.parts;
  return recipe;
}

template <Verb V, Name Pattern, class X, class... Given>
struct PatternCheck {
  static constexpr Recipe plan = plan_halves(V, cut_at_arrow(Pattern.view()), X::shape_constant, shape_of<Given...>);
};

struct Renaming {
  Fault fault{};
  Shape out{};
  Shape fused{};  ///< the input's leaves, with an axis for each leaf of `out`
};

/// The axis of `in` that a bracketed group or a number stands for, or -1.
constexpr int find_group(const Side& side, Side::Group group, const Shape& in) {
  for (int axis = 0; axis < in.rank(); ++axis) {
    if (group.first == group.last ? in.leaves[in.begin(axis)].unit() : !match_factors(side, group, in, axis))
      return axis;
  }
  return -1;
}

constexpr Renaming plan_rename(std::string_view pattern, const Shape& in) {
  const Halves halves = cut_at_arrow(pattern);
  if (halves.fault) return {halves.fault};
  const Side left = parse_side(halves.left);
  const Side right = parse_side(halves.right);
  if (left.fault || right.fault) return {left.fault ? left.fault : right.fault};
  if (in.refused()) return {reported_already};
  if (left.groups.count != right.groups.count) return {broke<rename_needs_pairs>(text(pattern))};

  std::string_view new_name[max_rank]{};
  bool whole_axis[max_rank]{};
  for (int i = 0; i < left.groups.count; ++i) {
    const Side::Group group = left.groups[i];
    const Leaf old = left.sample(group);
    const Leaf name = right.sample(right.groups[i]);
    if (right.groups[i].bracketed || name.anonymous() || name.name == ellipsis)
      return {broke<rename_needs_pairs>(text(pattern))};
    int leaf = in.find(old.name);
    if (group.bracketed || old.anonymous()) {
      const int axis = find_group(left, group, in);
      if (axis < 0 && leaf >= 0) return {match_factors(left, group, in, in.axis_of(leaf))};
      if (axis >= 0) whole_axis[leaf = in.begin(axis)] = true;
    }
    if (leaf < 0) return {broke<tensor_has_no_such_axis>(old)};
    if (!new_name[leaf].empty()) return {broke<axis_occurs_twice>(old)};
    new_name[leaf] = name.name;
  }

  Renaming renaming;
  for (int axis = 0; axis < in.rank(); ++axis) {
    for (int leaf = in.begin(axis); leaf < in.ends[axis];) {
      Leaf result{new_name[leaf].empty() ? in.leaves[leaf].name : new_name[leaf], 1};
      for (const int last = whole_axis[leaf] ? in.ends[axis] : leaf + 1; leaf < last; ++leaf) {
        const Index size = in.leaves[leaf].size;
        result.size = result.size == dynamic || size == dynamic ? dynamic : result.size * size;
        renaming.fused.add_leaf(in.leaves[leaf]);
      }
      renaming.fused.end_axis();
      renaming.out.add_leaf(result);
    }
    renaming.out.end_axis();
  }
  renaming.fault = renaming.out.fault();
  return renaming;
}

template <Name Pattern, class X>
struct RenameCheck {
  static constexpr Renaming plan = plan_rename(Pattern.view(), X::shape_constant);
};

}  // namespace heed::detail
