// Rotary positions (Su et al. 2021): their definition, and the same as one fused step.
#pragma once

#include <heed/nn/fused_attention.hpp>

namespace heed::detail {

template <class T>
struct RotaryVjp {
  Array<T> cosines, sines;
  T direction;
  Sink<T> dx;

  void turn(const Array<T>& from, const Array<T>& to, bool backwards) const {
    launch(Rotate<T>{from.layout[0].size, from.layout[1].size, from.layout[2].size, sines.layout[1].size,
                     head_rows<const T>(from), head_rows<T>(to), cosines.address(), sines.address(),
                     backwards ? -direction : direction, backwards});
  }

  void operator()(const Array<T>& dy) const { turn(dy, dx.zeroed(), true); }
};

template <class T>
Traced<T> turned(const Traced<T>& x, const Array<T>& cosines, const Array<T>& sines, T direction) {
  RotaryVjp<T> vjp{cosines, sines, direction, x.sink()};
  const auto y = Array<T>::uninitialised(x.value.sizes());
  vjp.turn(x.value, y, false);
  return record(y, {&x}, [&] { return std::move(vjp); });
}

}  // namespace heed::detail

namespace heed::nn {

/// Element `i` of a head makes a pair with element `i + head_dim / 2`, as in Llama.
using RotaryPair = Axis<"pair">;

namespace definition {

/// What `Rotary` computes, in ordinary operations: each pair is turned by its angle.
template <class T>
PerHead<T, axes::Seq> rotary(const PerHead<T, axes::Seq>& x, const Tensor<T, axes::Seq, RotaryPair>& angles) {
  using Half = Axis<"half", 2>;
  const auto [low, high] =
      unbind<Half>(rearrange<"batch heads seq head_dim=(half pair) -> half batch heads seq pair">(x, Half()));
  const auto turned = stack<Half>(low * cos(angles) - high * sin(angles), high * cos(angles) + low * sin(angles));
  return rename<"(half pair) -> head_dim">(
      rearrange<"half batch heads seq pair -> batch heads seq (half pair)">(turned));
}

}  // namespace definition

/// The rotations of a run of positions. Make one for a pass, and give it to each layer as `encode_positions`.
template <class T = float>
class Rotary {
  using Seq = axes::Seq;

 public:
  /// Pair `i` turns by `base`^(-2 i / head_dim) for each position, and the positions count from `first`.
  Rotary(Seq count, axes::HeadDim head_dim, Index first = 0, double base = 10'000)
      : Rotary(angles_of(count, head_dim, first, base)) {}

  /// The result is also multiplied by `amplitude`.
  explicit Rotary(const Tensor<double, Seq, RotaryPair>& angles, double amplitude = 1)
      : cosines_(cast<T>(cos(angles) * amplitude)), sines_(cast<T>(sin(angles) * amplitude)) {}

  /// `x` is `batch heads seq head_dim`.
  template <AnyTensor X>
  PerHead<T, Seq> operator()(const X& x) const {
    using namespace detail;
    const PerHead<T, Seq> input = as_var(x);
    const Index pairs = sines_.template size<RotaryPair>();
    expect_axes("Rotary", input, sines_.template axis<Seq>(), axes::HeadDim(2 * pairs));
    return {Trusted(), turned(raw(with_dense_depth(input)), raw(cosines_), raw(sines_), T{1})};
  }

 private:
  static Tensor<double, Seq, RotaryPair> angles_of(Seq count, axes::HeadDim head_dim, Index first, double base) {
    if (head_dim.size() % 2 != 0) detail::throw_shape_error("Rotary", axes::HeadDim::name, "must have an even size");
    const auto frequencies = pow(base, arange<double>(RotaryPair(head_dim.size() / 2)) * -2 / head_dim.size());
    return repeat<"seq -> seq pair">(arange<double>(count) + first, RotaryPair(frequencies.size())) * frequencies;
  }

  Tensor<T, Seq, RotaryPair> cosines_, sines_;
};

}  // namespace heed::nn
