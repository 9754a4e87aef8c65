// einops's EinMix: a linear layer whose weight and bias have axes of your choice.
#pragma once

#include <heed/nn/scope.hpp>

namespace heed {
namespace detail {

/// The pattern of the einsum of the input and the weight.
template <Name Pattern, Name Weight>
inline constexpr auto mix_pattern = [] {
  const Halves halves = cut_at_arrow(Pattern.view());
  char joined[sizeof Pattern.text + sizeof Weight.text]{};
  char* end = joined;
  for (const std::string_view piece :
       {halves.left, std::string_view(","), Weight.view(), std::string_view("->"), halves.right}) {
    for (const char c : piece) *end++ = c;
  }
  return Name(joined);
}();

/// A dynamic axis for each name of a list. `chosen` are their places among the `Given` sizes.
template <Name Names, class... Given>
struct NamedAxes {
  static constexpr Selection plan = [] {
    const Side side = parse_side(Names.view());
    Selection found{side.fault};
    for (const Side::Group& group : side.groups) {
      if (group.bracketed || side.sample(group).anonymous() || side.is_ellipsis(group)) {
        return Selection{broke<parameter_takes_plain_names>(text(Names.view()))};
      }
      found.out.add_axis(side.sample(group));
      found.chosen.push(shape_of<Given...>.find(side.sample(group).name));
    }
    return found;
  }();
};

template <Name Pattern, Name Weight, Name Bias, class... Given>
struct MixCheck {
  static constexpr Plan plan = [] {
    const Shape& given = shape_of<Given...>;
    const Selection &weight = NamedAxes<Weight, Given...>::plan, &bias = NamedAxes<Bias, Given...>::plan;
    for (const Fault& fault : {cut_at_arrow(Pattern.view()).fault, weight.fault, bias.fault, given.fault()}) {
      if (fault) return Plan{fault};
    }
    for (const Selection* axes : {&weight, &bias}) {
      if (const int i = axes->chosen.find(-1); i >= 0) return Plan{broke<parameter_needs_a_size>(axes->out.leaves[i])};
    }
    for (const Leaf& size : given.leaves) {
      if (weight.out.find(size.name) < 0 && bias.out.find(size.name) < 0) return Plan{broke<size_is_not_used>(size)};
    }
    return Plan{};
  }();
};

}  // namespace detail

namespace nn {

/// `einsum` of the input and a weight, plus a bias if that has axes. The weight's axes that the right side lacks are
/// summed over; if they hold n elements, `weight` starts uniform within ±√(3/n) and `bias` within ±√(1/n), as in
/// einops.
///
///     const nn::EinMix<"batch seq model -> batch seq heads d", "heads d model", "heads d">
///         mix(scope, model, heads, d);
template <Name Pattern, Name WeightAxes, Name BiasAxes = "", class T = float>
class EinMix {
  template <Name Names>
  using Parameter = typename detail::WithAxesOf<detail::NamedAxes<Names>, detail::Wrapper<detail::Traced<T>>>::type;

 public:
  /// Takes the size of each axis of the weight and the bias, in any order.
  template <detail::SizeArgument... Sizes>
  explicit EinMix(const Scope<T>& scope, Sizes... sizes) {
    using Check = detail::MixCheck<Pattern, WeightAxes, BiasAxes, Sizes...>;
    static_assert(sizeof(detail::Diagnostic<Check>) != 0);
    if constexpr (!detail::fails<Check>) {
      const detail::Sizes given = detail::sizes_of(sizes...);
      const detail::Selection& weight = detail::NamedAxes<WeightAxes, Sizes...>::plan;
      const detail::Side right =
          detail::parse_side(detail::cut_at_arrow(Pattern.view()).right, detail::Splits::no, detail::Renames::output);
      double fan_in = 1;
      for (int i = 0; i < weight.chosen.count; ++i) {
        if (right.find(weight.out.leaves[i].name) < 0) fan_in *= given[weight.chosen[i]];
      }
      make(weight_, scope, "weight", std::sqrt(3 / fan_in), given, weight.chosen);
      if (has_bias)
        make(bias_, scope, "bias", std::sqrt(1 / fan_in), given, detail::NamedAxes<BiasAxes, Sizes...>::plan.chosen);
    }
  }

  /// Takes a Tensor or a Var, and any sizes that a group needs beside those of the weight. Returns a Var.
  template <AnyTensor X, detail::SizeArgument... Sizes>
  auto operator()(const X& x, Sizes... sizes) const {
    const auto mix = [&](auto... own) {
      return einsum<detail::mix_pattern<Pattern, WeightAxes>>(x, weight_, own..., sizes...);
    };
    using Own = typename detail::WithAxesOf<detail::NamedAxes<WeightAxes>, detail::AxisValues>::type;
    const auto y = std::apply(mix, Own::of(detail::raw(weight_).value.layout, 0));
    if constexpr (has_bias) {
      static_assert(sizeof(detail::Diagnostic<detail::BroadcastTo<decltype(y), Parameter<BiasAxes>>>) != 0);
      return y + bias_;
    } else {
      return y;
    }
  }

  const Parameter<WeightAxes>& weight() const { return weight_; }

 private:
  static constexpr bool has_bias = detail::NamedAxes<BiasAxes>::plan.out.rank() > 0;

  template <class... Axes>
  static void make(Var<T, Axes...>& parameter, const Scope<T>& scope, const std::string& name, double bound,
                   const detail::Sizes& given, const detail::Dims& places) {
    parameter = [&]<std::size_t... I>(std::index_sequence<I...>) {
      return scope.parameter(name, init::uniform(-bound, bound), Axes(given[places[I]])...);
    }(std::index_sequence_for<Axes...>());
  }

  Parameter<WeightAxes> weight_;
  Parameter<BiasAxes> bias_;
};

}  // namespace nn
}  // namespace heed
