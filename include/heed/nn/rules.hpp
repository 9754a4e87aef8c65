// The rules by which `grad` passes through fused steps. Those that are not linear fall back on their definitions.
#pragma once

#include <heed/nn/activation.hpp>
#include <heed/nn/attention.hpp>
#include <heed/nn/linear.hpp>
#include <heed/nn/norm.hpp>
#include <heed/nn/rotary.hpp>

namespace heed::detail {

template <class T>
class LayerRules : public TensorRules<T> {
  using Raw = Traced<T>;
  using Row = Axis<"row">;
  using In = Axis<"in">;
  using Out = Axis<"out">;
  using TensorRules<T>::to, TensorRules<T>::dy;

 public:
  using TensorRules<T>::TensorRules;

  bool apply() {
    if (const auto* step = to.template vjp<AttentionVjp<T>>(); step != nullptr && step->query_offsets) return false;
    return apply_one<AffineVjp<T>, ActivationVjp<T>, NormVjp<T>, DropoutVjp<T>, RotaryVjp<T>, AttentionVjp<T>>() ||
           TensorRules<T>::apply();
  }

 private:
  template <class... Vjp>
  bool apply_one() {
    return ((to.template vjp<Vjp>() != nullptr && (rule(*to.template vjp<Vjp>()), true)) || ...);
  }

  /// The elements of `x`, in row-major order, with other sizes.
  static Raw resized(const Raw& x, const Sizes& sizes) {
    return relaid(dense(x), [&](const Layout& from) {
      Layout layout = row_major(sizes);
      layout.offset = from.offset;
      return layout;
    });
  }
  template <class... Axes>
  static Var<T, Axes...> seen_as(const Raw& x, Axes... axes) {
    return {Trusted(), resized(x, sizes_of(axes...))};
  }
  /// As `Adjoints::add`, for a typed gradient with other sizes than its input's.
  template <class Gradient>
  void add(const Sink<T>& sink, const Gradient& gradient) {
    to.add(sink, [&] { return resized(raw(gradient()), sink.slot.sizes()); });
  }

  void rule(const AffineVjp<T>& step) {
    const auto g = seen_as(dy, Row(step.rows), Out(step.out));
    const auto x = seen_as(to.input(step.dx, step.input), Row(step.rows), In(step.in));
    const auto weight = seen_as(to.input(step.dw, step.matrix), Out(step.out), In(step.in));
    add(step.dx, [&] { return einsum<"row out, out in -> row in">(g, weight); });
    add(step.dw, [&] { return einsum<"row out, row in -> out in">(g, x); });
    add(step.db, [&] { return sum<Row>(g); });
    to.add(step.d_base, [&] { return dy; });
  }

  void rule(const ActivationVjp<T>& step) {
    const Row all(dy.value.layout.elements());
    // ReLU's output may stand in for its input, since the definition has the same slope at both.
    auto y = nn::definition::activate(step.function, seen_as(to.input(step.dx, step.kept), all));
    if (*step.gate) y = y * seen_as(to.input(step.d_gate, step.gate), all);
    to.seed(raw(y), raw(seen_as(dy, all)));
  }

  void rule(const NormVjp<T>& step) {
    const auto g = seen_as(dy, Row(step.rows), In(step.columns));
    const auto x = seen_as(to.input(step.dx, step.input), Row(step.rows), In(step.columns));
    const auto gain = seen_as(to.input(step.d_gain, step.gains), In(step.columns));
    to.seed(raw(nn::definition::rms_norm<In>(step.centred ? x - mean<In>(x) : x, gain, step.epsilon)), raw(g));
    add(step.d_bias, [&] { return sum<Row>(g); });
  }

  void rule(const DropoutVjp<T>& step) {
    to.add(step.dx, [&] { return dropped(dy, {}, step.call, step.offsets); });
    to.add(step.d_base, [&] { return dy; });
  }

  void rule(const RotaryVjp<T>& step) {
    to.add(step.dx, [&] { return turned(dy, step.cosines, step.sines, -step.direction); });
  }

  void rule(const AttentionVjp<T>& step) {
    const auto input = [&](int i) { return to.input(step.sinks[i], step.saved[i]); };
    nn::Dropout dropout = step.dropout;
    nn::Scoring<T> scoring{.scale = nn::Scale(step.job.scale),
                           .causal = step.job.causal,
                           .window = step.job.window,
                           .dropout = &dropout,
                           .cap = step.job.cap};
    if (*step.visible) scoring.mask = Tensor<const bool, axes::Batch, axes::Query, axes::Key>(Trusted(), *step.visible);
    if (*step.documents) scoring.documents.emplace(Trusted(), *step.documents);
    if (input(3)) scoring.bias.emplace(Trusted(), input(3));
    const auto y = nn::definition::scaled_dot_product_attention<T>({Trusted(), input(0)}, {Trusted(), input(1)},
                                                                   {Trusted(), input(2)}, scoring);
    to.seed(raw(y), heads_first(dy));
  }
};

template <class T>
LayerRules<T> rules_for(const Traced<T>&, int);

}  // namespace heed::detail
