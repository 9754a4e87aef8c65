// Matching the left side of a pattern against a tensor's axes, which takes them apart.
#pragma once

#include <heed/tensor/pattern.hpp>

namespace heed::detail {

/// A plain axis that a pattern speaks of.
struct Part {
  Leaf leaf;
  int from = -1;           ///< the tensor's leaf that it is, or is split from; -1 for a new axis
  int given = -1;          ///< the argument that gives its size
  int ellipsis_axis = -1;  ///< the tensor's axis, if it lies under the ellipsis
};

struct Match {
  Fault fault{};
  InplaceVector<Part> parts{};

  /// The part that the pattern calls `name`, or -1.
  constexpr int find(std::string_view name) const {
    for (int i = 0; i < parts.count && !name.empty(); ++i) {
      if (parts[i].leaf.name == name && parts[i].ellipsis_axis < 0) return i;
    }
    return -1;
  }

  constexpr void fail(const Fault& found) {
    if (!fault) fault = found;
  }

  /// Adds a part, with its size from `given` if that has one.
  constexpr void add(Part part, const Shape& given) {
    if (part.ellipsis_axis < 0) part.given = given.find(part.leaf.name);
    if (part.given >= 0) fail(unify(part.leaf, given.leaves[part.given]));
    if (parts.full()) return fail(broke<too_many_axes>(part.leaf));
    parts.push(part);
  }
};

/// Splits the plain axis `in.leaves[from]` into the terms of a group.
constexpr void match_split(Match& match, const Side& side, Side::Group group, const Shape& in, int from,
                           const Shape& given) {
  const int first = match.parts.count;
  if (group.first == group.last) match.add({{"", 1}, from}, given);
  for (int term = group.first; term < group.last; ++term) match.add({side.terms[term], from}, given);

  Part* unknown = nullptr;
  Index product = 1;
  bool all_static = in.leaves[from].size != dynamic;
  for (int i = first; i < match.parts.count; ++i) {
    Part& part = match.parts[i];
    if (part.leaf.size != dynamic) {
      product *= part.leaf.size;
    } else if (part.given >= 0) {
      all_static = false;
    } else if (unknown != nullptr) {
      return match.fail(broke<split_needs_sizes>(unknown->leaf, part.leaf));
    } else {
      unknown = &part;
    }
  }
  if (!all_static) return;
  const Leaf whole = in.leaves[from];
  if (unknown != nullptr ? product == 0 || whole.size % product != 0 : whole.size != product) {
    return match.fail(broke<size_does_not_divide>(whole, Leaf{"", product}));
  }
  if (unknown != nullptr) unknown->leaf.size = whole.size / product;
}

/// Whether a term names a leaf; a number names an anonymous leaf of its size.
constexpr bool names(Leaf term, Leaf leaf) {
  return term.name == leaf.name && (!term.anonymous() || term.size == leaf.size);
}

/// Whether a group lists the factors of a merged axis.
constexpr Fault match_factors(const Side& side, Side::Group group, const Shape& in, int axis) {
  const int count = group.last - group.first;
  for (int i = 0; i < std::max(count, in.width(axis)); ++i) {
    const Leaf term = i < count ? side.terms[group.first + i] : text("no factor");
    const Leaf factor = i < in.width(axis) ? in.leaves[in.begin(axis) + i] : text("no factor");
    if (!names(term, factor)) return broke<group_differs_from_merged_axis>(term, factor);
  }
  return {};
}

constexpr void match_axis(Match& match, const Side& side, Side::Group group, const Shape& in, int axis,
                          const Shape& given) {
  const int from = in.begin(axis);
  const Leaf term = side.sample(group);
  if (!group.alias.empty()) {
    if (in.width(axis) > 1 || group.alias != in.leaves[from].name)
      match.fail(broke<pattern_names_another_axis>(Leaf{group.alias}, in.leaves[from]));
    return match.add({{term.name, in.leaves[from].size}, from}, given);
  }
  if (!group.whole.empty() && (in.width(axis) > 1 || group.whole != in.leaves[from].name)) {
    match.fail(in.width(axis) > 1 ? broke<named_group_splits_nothing>(text(group.whole))
                                  : broke<pattern_names_another_axis>(Leaf{group.whole}, in.leaves[from]));
  }
  if (in.width(axis) > 1) {
    match.fail(match_factors(side, group, in, axis));
  } else if (group.bracketed || term.anonymous()) {
    return match_split(match, side, group, in, from, given);
  } else if (!names(term, in.leaves[from])) {
    match.fail(broke<pattern_names_another_axis>(term, in.leaves[from]));
  }
  for (int leaf = from; leaf < in.ends[axis]; ++leaf) match.add({in.leaves[leaf], leaf}, given);
}

constexpr Match match_left(const Side& side, const Shape& in, const Shape& given) {
  if (side.fault) return {side.fault};
  if (in.refused()) return {reported_already};
  if (const Fault fault = given.fault()) return {fault};
  Match match;
  int axis = 0;
  const int elided = side.find(ellipsis);
  for (const Side::Group& group : side.groups) {
    if (group.first <= elided && elided < group.last) {
      if (group.bracketed) return {broke<ellipsis_is_grouped_on_the_left>(text(ellipsis))};
      for (int left = in.rank() - side.groups.count + 1; left > 0; --left, ++axis) {
        for (int leaf = in.begin(axis); leaf < in.ends[axis]; ++leaf)
          match.add({in.leaves[leaf], leaf, -1, axis}, given);
      }
    } else if (axis == in.rank()) {
      match.fail(broke<pattern_has_an_extra_axis>(side.sample(group)));
    } else {
      match_axis(match, side, group, in, axis++, given);
    }
  }
  if (axis < in.rank()) match.fail(broke<pattern_leaves_out_an_axis>(in.leaves[in.begin(axis)]));
  return match;
}

/// What a run-time fault needs to explain itself.
struct Operation {
  std::string_view name, pattern{};
  [[gnu::cold]] std::string describe() const {
    return std::string(name) + (pattern.empty() ? "" : " \"" + std::string(pattern) + "\"");
  }
};

/// The layout of the parts, given that of the tensor. Checks the sizes that were not known at compile time.
inline Layout take_apart(const Layout& in, const Shape& shape, const InplaceVector<Part>& parts, const Sizes& given,
                         const Operation& operation) {
  Layout out;
  out.offset = in.offset;
  for (const Part& part : parts) {
    const Index size = part.given >= 0 ? given[part.given] : part.leaf.size;
    if (part.leaf.size != dynamic && size != part.leaf.size)
      expect_size(operation.describe(), part.leaf.name, part.leaf.size, size);
    out.push({size, 0});
  }
  for (int first = 0, last = 0; first < parts.count && parts[first].from >= 0; first = last) {
    const Dim whole = in[parts[first].from];
    Index product = 1;
    Dim* unknown = nullptr;
    bool overflowed = false;
    for (; last < parts.count && parts[last].from == parts[first].from; ++last) {
      if (out[last].size == dynamic) {
        unknown = &out[last];
      } else {
        overflowed |= __builtin_mul_overflow(product, out[last].size, &product);
      }
    }
    if (overflowed || (unknown != nullptr ? product == 0 || whole.size % product != 0 : whole.size != product)) {
      throw_shape_error(operation.describe(), shape.leaves[parts[first].from].name,
                        "has size " + std::to_string(whole.size) +
                            (unknown ? ", which is not a multiple of " : ", not ") + std::to_string(product));
    }
    if (unknown != nullptr) unknown->size = whole.size / product;
    Index stride = whole.stride;
    for (int i = last - 1; i >= first; stride *= out[i--].size) out[i].stride = stride;
  }
  // New axes take no memory, but the count of elements must stay in range.
  if (parts.count > 0 && parts[parts.count - 1].from < 0) row_major(out.sizes());
  return out;
}

}  // namespace heed::detail
