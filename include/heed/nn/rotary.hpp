// Rotary positions (Su et al. 2021): their definition, and the same as one fused step.
#pragma once

#include <heed/nn/fused_attention.hpp>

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

  PerHead<T, Seq> operator()(const PerHead<T, Seq>& input) const {
    using namespace detail;
    const Index pairs = sines_.template size<RotaryPair>();
    expect_axes("Rotary", input, sines_.template axis<Seq>(), axes::HeadDim(2 * pairs));
    const Traced<T> x = raw(with_dense_depth(input));
    const auto turn = [cosines = raw(cosines_), sines = raw(sines_), pairs](const Array<T>& from, const Array<T>& to,
                                                                            T direction, bool accumulate) {
      launch(Rotate<T>{from.layout[0].size, from.layout[1].size, from.layout[2].size, pairs, head_rows<const T>(from),
                       head_rows<T>(to), cosines.address(), sines.address(), direction, accumulate});
    };
    const auto y = Array<T>::uninitialised(x.value.sizes());
    turn(x.value, y, 1, false);
    return {Trusted(), record(y, {&x}, [&] {
              return [turn, dx = x.sink()](const Array<T>& dy) { turn(dy, dx.zeroed(), -1, true); };
            })};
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
