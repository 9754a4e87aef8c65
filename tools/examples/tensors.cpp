// A tour of <heed/tensor.hpp> and <heed/autograd.hpp>, as docs/tensors.md gives it.
#include <iostream>

#include <heed/autograd.hpp>
#include <heed/tensor.hpp>

using namespace heed;

using Batch = Axis<"batch">;
using Seq = Axis<"seq">;
using Model = Axis<"model", 4>;  // a size known at compile time
using Heads = Axis<"heads">;

auto last_step(const HasAxes<Seq> auto& x) { return at<Seq>(x, x.template size<Seq>() - 1); }

struct Norm {
  template <class T>
  static T identity() {
    return 0;
  }
  float operator()(float total, float x) const { return total + x * x; }
  template <class T>
  static T finish(T total, Index /*count*/) {
    return std::sqrt(total);
  }
};

auto softplus(const AnyTensor auto& x) {
  return primitive([](auto in) { return relu(in) + log1p(exp(-abs(in))); },
                   [](auto d_out, auto /*out*/, auto in) { return d_out * sigmoid(in); }, x);
}

void basics() {
  auto scores = Tensor<float, Batch, Seq>::from({1, 2, 3, 4, 5, 9}, Batch{2}, Seq{3});
  std::cout << scores - mean<Seq>(scores) << '\n';

  std::cout << last_step(scores) << '\n';

  try {
    scores + arange(Seq{4});
  } catch (const ShapeError& error) {
    std::cout << error.what() << '\n';
  }

  std::vector<float> buffer(6);
  auto borrowed = Tensor<float, Seq, Batch>::borrow(buffer, Seq{3}, Batch{2});
  borrowed.assign(scores);  // matched by name: buffer is now 1 4 2 5 3 9
  borrowed.at<Seq>(0).fill(0);
  std::cout << borrowed << '\n';
}

void patterns() {
  auto x = Generator(1).normal(Batch{2}, Seq{6}, Model{});
  auto q = rearrange<"batch seq model=(heads d) -> batch heads seq d">(x, Heads{2});
  Tensor<float, Batch, Seq, Merged<Heads, Axis<"d">>> merged = rearrange<"batch heads seq d -> batch seq (heads d)">(q);
  auto again = rearrange<"batch seq (heads d) -> batch heads seq d">(merged);  // needs no sizes
  auto plain = rename<"(heads d) -> model">(merged);

  auto first = at<Seq>(x, 0);
  auto k = rename<"seq -> key">(q);
  rearrange<"batch ... -> batch (...)">(x);
  rearrange<"batch model -> batch 1 model">(first);
  reduce<"batch seq=(seq 2) model -> batch seq model", Max>(x);
  reduce<"... model -> ...", Norm>(x);
  repeat<"batch model -> batch seq model">(first, Seq{7});
  einsum<"... seq d, ... key d -> ... seq key">(q, k);
  einsum<"batch seq model=(heads d), batch heads key d -> heads seq key">(x, k, Heads{2});
  auto [y, shapes] = pack<"batch * model", Seq>(first, x);
  auto [a, b] = unpack<"batch * model">(y, shapes);
  inverse_rearrange<"batch seq model=(heads d) -> batch heads seq d">(q, x);
}

void gradients() {
  const Var w(Tensor<float, Seq>::from({1, 2, 3}, Seq{3}));
  sum(w * w).backward();
  std::cout << w.grad() << '\n';
  w.value().assign(w.value() - 0.25 * w.grad());
  w.zero_grad();

  sum(softplus(w - 1)).backward();
  std::cout.precision(3);
  std::cout << w.grad() << '\n';
}

void gradients_as_values() {
  const Var x(Tensor<float, Seq>::from({1, 2, 3}, Seq{3}));
  const auto slope = grad(sum(x * x * x), x);
  sum(slope * slope).backward();  // a gradient penalty
  std::cout << slope.value() << '\n' << x.grad() << '\n';
}

void convolution() {
  using Tap = Axis<"tap", 3>;
  const auto signal = Tensor<float, Seq>::from({1, 4, 9, 16, 25}, Seq{5});
  const auto filter = Tensor<float, Tap>::from({-1, 0, 1}, Tap{});
  const auto slope = einsum<"seq tap, tap -> seq">(sliding_windows<Seq>(pad<Seq>(signal, 1, 1), Tap{}), filter);
  const auto [values, positions] = top_k<Seq>(slope, 2);
  std::cout << slope << '\n' << positions << '\n';
}

void speed() {
  const auto x = Generator(1).normal(Batch{2}, Seq{3}), y = Generator(2).normal(Batch{2}, Seq{3});
  const auto z = fuse([](auto a, auto b) { return relu(a * 2 + b); }, x, y);
  std::cout << z << '\n';

  using Xyz = Axis<"xyz", 3>;
  const FixedTensor<float, Xyz> v{2, 3, 6};
  const FixedTensor<float, Axis<"out", 2>, Xyz> m{1, 0, 0, 0, 1, 1};
  std::cout << einsum<"out xyz, xyz -> out">(m, normalize(v) * 7) << '\n';
}

int main() {
  basics();
  patterns();
  gradients();
  gradients_as_values();
  convolution();
  speed();
}
