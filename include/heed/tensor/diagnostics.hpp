// The rules of the typed API. Breaking one instantiates its template, whose arguments are the axes at fault.
#pragma once

#include <tuple>

#include <heed/tensor/axis.hpp>

namespace heed::detail {

/// The part of a pattern that is at fault, where that is not an axis.
template <Name>
struct Text {};

// clang-format off
// Syntax.
template <class... At> struct pattern_needs_one_arrow { static_assert(never<At...>,
    "heed: a pattern has exactly one arrow; write it as \"input axes -> output axes\""); };
template <class... At> struct character_is_not_allowed { static_assert(never<At...>,
    "heed: this character cannot stand here; use names, numbers, spaces, parentheses and ..."); };
template <class... At> struct name_is_not_valid { static_assert(never<At...>,
    "heed: a name cannot start with a digit, or start or end with an underscore; respell it"); };
template <class... At> struct number_is_not_valid { static_assert(never<At...>,
    "heed: a number in a pattern is a size from 1 to 999999999; use a named axis for another size"); };
template <class... At> struct groups_are_nested { static_assert(never<At...>,
    "heed: groups do not nest; list all the factors in one pair of parentheses"); };
template <class... At> struct parenthesis_is_unmatched { static_assert(never<At...>,
    "heed: a parenthesis has no partner; add or remove one"); };
template <class... At> struct ellipsis_occurs_twice { static_assert(never<At...>,
    "heed: one side can have one ellipsis; name the other axes"); };
template <class... At> struct ellipsis_is_grouped_on_the_left { static_assert(never<At...>,
    "heed: an ellipsis cannot be in a group on the left; name the factors"); };
template <class... At> struct ellipsis_is_missing_on_the_left { static_assert(never<At...>,
    "heed: the right side has an ellipsis and the left has none; add it there or remove it"); };
template <class... At> struct too_many_axes { static_assert(never<At...>,
    "heed: a tensor or pattern can have 16 axes, counting factors; merge some and rename them"); };

// A pattern against a tensor.
template <class... At> struct axis_occurs_twice { static_assert(never<At...>,
    "heed: a name can occur once in a tensor; use rename to tell the two apart"); };
template <class... At> struct pattern_names_another_axis { static_assert(never<At...>,
    "heed: the pattern has the first of these where the tensor has the second; write the tensor's own axes, in order"); };
template <class... At> struct pattern_leaves_out_an_axis { static_assert(never<At...>,
    "heed: the tensor has more axes than the pattern; name this one too, or use ..."); };
template <class... At> struct pattern_has_an_extra_axis { static_assert(never<At...>,
    "heed: the pattern has more axes than the tensor; remove this one"); };
template <class... At> struct group_differs_from_merged_axis { static_assert(never<At...>,
    "heed: the pattern has the first of these where the merged axis has the second; write its factors, in order"); };
template <class... At> struct named_group_splits_nothing { static_assert(never<At...>,
    "heed: name=(...) splits a plain axis, on the left; leave the name out here, and use rename to give one"); };
template <class... At> struct split_needs_sizes { static_assert(never<At...>,
    "heed: splitting a plain axis needs all sizes but one; pass one of these as an argument, as in Heads{8}"); };
template <class... At> struct size_does_not_divide { static_assert(never<At...>,
    "heed: the given sizes do not divide this axis; change them"); };
template <class... At> struct static_sizes_differ { static_assert(never<At...>,
    "heed: one axis has two different static sizes; make them agree, or rename one"); };
template <class... At> struct size_is_not_used { static_assert(never<At...>,
    "heed: a size was passed for an axis that the pattern does not name; remove it"); };
template <class... At> struct axis_is_missing_on_the_right { static_assert(never<At...>,
    "heed: rearrange and repeat cannot drop an axis; use reduce"); };
template <class... At> struct axis_is_missing_on_the_left { static_assert(never<At...>,
    "heed: the result has an axis that the input lacks; use repeat to add one"); };
template <class... At> struct new_axis_needs_a_size { static_assert(never<At...>,
    "heed: repeat needs the size of a new axis; pass it as an argument, as in Seq{7}"); };
template <class... At> struct axis_needs_a_name { static_assert(never<At...>,
    "heed: an axis without a name cannot be matched here; name it, with rename if the tensor has it"); };
template <class... At> struct rename_needs_pairs { static_assert(never<At...>,
    "heed: rename takes one new name for each axis or group on the left; use rearrange to split or merge"); };
template <class... At> struct einsum_operands_differ_from_pattern { static_assert(never<At...>,
    "heed: einsum takes one tensor for each comma-separated part of the pattern, then any sizes; count them again"); };
template <class... At> struct pack_needs_one_star { static_assert(never<At...>,
    "heed: a pattern for pack or unpack has one *, between spaces; write it as \"batch * model\""); };
template <class... At> struct pack_takes_plain_names { static_assert(never<At...>,
    "heed: a pattern for pack or unpack has only names beside the *; use rearrange for the rest"); };
template <class... At> struct only_one_size_can_be_inferred { static_assert(never<At...>,
    "heed: unpack can infer one size; give the others"); };
template <class... At> struct star_needs_one_axis { static_assert(never<At...>,
    "heed: in unpack the * stands for exactly one axis; name all the others"); };

// Operations by axis.
template <class... At> struct tensor_has_no_such_axis { static_assert(never<At...>,
    "heed: the tensor has no axis of this name; choose one of its own"); };
template <class... At> struct axis_is_a_number { static_assert(never<At...>,
    "heed: an axis is chosen by its type, not by its place; write it as in sum<Seq>(x)"); };
template <class... At> struct operation_needs_an_axis { static_assert(never<At...>,
    "heed: this operation works along an axis; name it, as in softmax<Key>(x)"); };
template <class... At> struct tensor_has_no_subscript { static_assert(never<At...>,
    "heed: a position belongs to an axis; write at<Seq>(x, 0), or slice or select"); };
template <class... At> struct no_compound_assignment { static_assert(never<At...>,
    "heed: no operator changes a tensor; write x = x + y, or x.assign(x + y) to write to its elements"); };
template <class... At> struct axis_is_a_factor { static_assert(never<At...>,
    "heed: this axis is part of a merged one; split that with rearrange first"); };
template <class... At> struct neither_operand_has_all_axes { static_assert(never<At...>,
    "heed: broadcasting needs one operand to have all the axes; use outer to pair every element with every other, or rename"); };
template <class... At> struct tensors_have_different_axes { static_assert(never<At...>,
    "heed: the first of these is expected where the tensor has the second; use rearrange or rename"); };
template <class... At> struct factor_sizes_are_unknown { static_assert(never<At...>,
    "heed: one size cannot tell these factors apart; make a plain axis and split it with rearrange"); };
template <class... At> struct joined_tensors_have_different_axes { static_assert(never<At...>,
    "heed: only some of the tensors to join have this axis; use repeat or rename, or pack"); };
template <class... At> struct sizes_differ_from_axes { static_assert(never<At...>,
    "heed: the tensor has the first of these where the second was given; pass its sizes in its own order"); };
template <class... At> struct primitive_needs_a_gradient_for_each_input { static_assert(never<At...>,
    "heed: the backward of a primitive returns a gradient for each input; put them in a std::tuple"); };

// Elements and gradients; see `Require`.
template <class... At> struct tensor_is_read_only { static_assert(never<At...>,
    "heed: this tensor is read-only; write to a clone() of it"); };
template <class... At> struct item_needs_no_axes { static_assert(never<At...>,
    "heed: item needs a tensor without axes; use at or reduce on these"); };
template <class... At> struct elements_are_not_floating_point { static_assert(never<At...>,
    "heed: a mean, variance or softmax needs floating-point elements; use cast<float> first"); };
template <class... At> struct remainder_needs_integers { static_assert(never<At...>,
    "heed: % takes integers; for floats, write x - floor(x / y) * y"); };
template <class... At> struct positions_are_not_integers { static_assert(never<At...>,
    "heed: positions are integers; use cast<Index> or static_cast<Index> first"); };
template <class... At> struct backward_needs_no_axes { static_assert(never<At...>,
    "heed: backward needs a variable without axes; sum over these, or pass it a gradient"); };
template <class... At> struct var_keeps_its_element_type { static_assert(never<At...>,
    "heed: a Var keeps its element type; cast the other operands to it"); };
template <class... At> struct reduction_has_no_gradient { static_assert(never<At...>,
    "heed: a reduction of your own has no gradient; reduce the value(), or write a primitive"); };
template <class... At> struct fixed_tensor_needs_static_sizes { static_assert(never<At...>,
    "heed: a FixedTensor has static sizes, and at most 1,024 elements; use a Tensor"); };
template <class... At> struct fixed_tensor_meets_a_tensor { static_assert(never<At...>,
    "heed: a FixedTensor meets numbers and its own kind; convert it with tensor()"); };
template <class... At> struct fuse_captured_a_tensor { static_assert(never<At...>,
    "heed: a fused function meets numbers and its own arguments; pass each tensor to fuse"); };
template <class... At> struct operation_needs_a_tensor { static_assert(never<At...>,
    "heed: this operation takes a Tensor or a Var; call it outside fuse, or on the tensor() of a FixedTensor"); };

// Layers.
template <class... At> struct layer_got_another_feature_axis { static_assert(never<At...>,
    "heed: the layer takes the first of these as last axis, and got the second; use rearrange or rename"); };
template <class... At> struct parameter_takes_plain_names { static_assert(never<At...>,
    "heed: the axes of EinMix's weight and bias are a list of names; put groups and ... in the pattern"); };
template <class... At> struct parameter_needs_a_size { static_assert(never<At...>,
    "heed: EinMix needs the size of each axis of its weight and bias; pass this one, as in Heads{8}"); };
template <class... At> struct attention_inputs_are_swapped { static_assert(never<At...>,
    "heed: cross-attention takes the queries' sequence, then the memory; swap the two arguments"); };
// clang-format on

/// For rules that need no plan: making this complete, by `sizeof`, prints the error unless `Kept`.
template <bool Kept, template <class...> class Rule, class... At>
using Require = std::conditional_t<Kept, Text<"">, Rule<At...>>;

template <template <class...> class Rule>
struct RuleTag {};

template <template <class...> class... Rules>
struct RuleBook {
  template <template <class...> class Rule>
  static consteval int number() {
    static_assert((std::is_same_v<RuleTag<Rule>, RuleTag<Rules>> || ...), "list this rule in `Rules`");
    int found = 0;
    (void)((++found, std::is_same_v<RuleTag<Rule>, RuleTag<Rules>>) || ...);
    return found;
  }
  template <int Number, class... At>
  using Broken = std::tuple_element_t<Number, std::tuple<Text<"">, Rules<At...>...>>;
};

using Rules =
    RuleBook<pattern_needs_one_arrow, character_is_not_allowed, name_is_not_valid, number_is_not_valid,
             groups_are_nested, parenthesis_is_unmatched, ellipsis_occurs_twice, ellipsis_is_grouped_on_the_left,
             ellipsis_is_missing_on_the_left, too_many_axes, axis_occurs_twice, pattern_names_another_axis,
             pattern_leaves_out_an_axis, pattern_has_an_extra_axis, group_differs_from_merged_axis, split_needs_sizes,
             size_does_not_divide, static_sizes_differ, size_is_not_used, axis_is_missing_on_the_right,
             axis_is_missing_on_the_left, new_axis_needs_a_size, axis_needs_a_name, rename_needs_pairs,
             einsum_operands_differ_from_pattern, pack_needs_one_star, pack_takes_plain_names, star_needs_one_axis,
             joined_tensors_have_different_axes, sizes_differ_from_axes, primitive_needs_a_gradient_for_each_input,
             tensor_has_no_such_axis, axis_is_a_factor, neither_operand_has_all_axes, tensors_have_different_axes,
             factor_sizes_are_unknown, layer_got_another_feature_axis, named_group_splits_nothing,
             only_one_size_can_be_inferred, size_is_a_number, parameter_takes_plain_names, parameter_needs_a_size,
             attention_inputs_are_swapped>;

/// A plain axis, as a value that constant expressions can work on.
struct Leaf {
  std::string_view name;
  Index size = dynamic;

  constexpr bool anonymous() const { return name.empty(); }
  constexpr bool unit() const { return name.empty() && size == 1; }
};

/// Stands in a fault for a piece of text, or for nothing, where an axis might be.
constexpr Leaf text(std::string_view piece) { return {piece, -2}; }

/// The outcome of a check at compile time.
struct Fault {
  bool found = false;
  int rule = 0;  ///< 0 if the fault has been reported already
  int culprits = 0;
  Leaf first = text(""), second = text("");

  constexpr explicit operator bool() const { return found; }
};

inline constexpr Fault reported_already{true};

template <template <class...> class Rule>
constexpr Fault broke(Leaf culprit) {
  return {true, Rules::number<Rule>(), 1, culprit};
}
template <template <class...> class Rule>
constexpr Fault broke(Leaf first, Leaf second) {
  return {true, Rules::number<Rule>(), 2, first, second};
}

template <Name N, Index Size>
using Culprit = std::conditional_t<(Size < dynamic), Text<N>, Axis<N, (Size < dynamic ? dynamic : Size)>>;

/// A check is a type with a static constexpr `plan`, which has a `fault`. Making its diagnostic complete, by `sizeof`,
/// prints the error.
template <class Check>
struct DiagnosticOf {
  static constexpr Fault fault = Check::plan.fault;
  using First = Culprit<Name<fault.first.name.size() + 1>(fault.first.name), fault.first.size>;
  using Second = Culprit<Name<fault.second.name.size() + 1>(fault.second.name), fault.second.size>;
  using type = std::conditional_t<fault.culprits == 2, Rules::Broken<fault.rule, First, Second>,
                                  Rules::Broken<fault.rule, First>>;
};
template <class Check>
using Diagnostic = typename DiagnosticOf<Check>::type;

template <class Check>
inline constexpr bool fails = Check::plan.fault.found;

}  // namespace heed::detail
