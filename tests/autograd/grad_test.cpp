// Gradients as values, and recomputation.
#include "gradient_check.hpp"
#include "tensor/common.hpp"

extern "C" bool library_records();

namespace heed::test {
namespace {

using X = Var<double, Batch, Seq>;

Tensor<double, Batch, Seq> positive(std::uint64_t seed) {
  return Generator(seed).uniform<double>(Batch{2}, Seq{4}) + 0.3;
}

TEST_CASE("NoGrad reaches into a shared library with hidden visibility") {
  CHECK(library_records());
  const NoGrad no_grad;
  CHECK(!library_records());
}

TEST_CASE("grad gives leaves and inner values their gradients, to any order, and changes no leaf's") {
  const Var x(Tensor<double, Seq>::from({0, 2}, Seq{2}));
  const Var unused(Tensor<double>::full(1));
  const auto inner = x * 3;
  const auto y = sum(pow(inner, 3));
  CHECK(grad(y, inner).value().to_vector() == std::vector<double>{0, 108});
  const auto first = grad(y, x), second = grad(sum(first), x), third = grad(sum(second), x);
  CHECK(first.value().to_vector() == std::vector<double>{0, 324});
  CHECK(second.value().to_vector() == std::vector<double>{0, 324});
  CHECK(third.value().to_vector() == std::vector<double>{162, 162});
  CHECK(grad(y, at<Seq>(x, 1)).item() == 324);
  CHECK(grad(y, unused).item() == 0);
  CHECK(grad(inner, x, x.value()).value().to_vector() == std::vector<double>{0, 6});
  {
    const NoGrad no_grad;
    CHECK(grad(y, x).value().to_vector() == first.value().to_vector());
    CHECK(!grad(y, x).requires_grad());
  }
  CHECK(sum(abs(x.grad())).item() == 0);
  CHECK_THAT(fault<Error>([&] { grad(y, Var<double>()); }), ContainsSubstring("x is a constant"));
  CHECK_THAT(fault<Error>([&] { grad(Var<double>(), x); }), ContainsSubstring("NoGrad"));
  CHECK_THAT(fault<Error>([&] { grad(cast<double>(cast<float>(y)), x); }), ContainsSubstring("cast"));
}

TEST_CASE("the gradient of every operation can be differentiated") {
  const auto x = positive(1), w = positive(2);
  check_second_order(
      [](const X& v) {
        return stack<Key>(-v, exp(v), log(v), sqrt(v), cos(v), tanh(v), sigmoid(v), log1p(v), expm1(v), erf(v),
                          abs(v - 0.8), relu(v - 0.8), floor(v));
      },
      x);
  check_second_order(
      [](const X& a, const X& b) {
        return stack<Key>(a * b, a / b, b / a, b - a, pow(a, b), pow(b, a), maximum(a, b), minimum(b, a),
                          where(a > b, a, b * a));
      },
      x, w);
  check_second_order(
      [](const X& v) {
        return stack<Key>(mean<Seq>(v), max<Seq>(v), prod<Seq>(v), variance<Seq>(v), log_sum_exp<Seq>(v));
      },
      x);
  check_second_order([](const X& v) { return prod<Seq>(v); }, where(arange(Seq{4}) == 1, 0, x));
  check_second_order(
      [](const X& v) {
        return stack<Key>(softmax<Seq>(v), log_softmax<Batch>(v), cumsum<Seq>(v), sort<Seq>(v), flip<Seq>(v),
                          normalize<Seq>(v), v - mean<Batch>(v));
      },
      x);
  check_second_order([](const X& v) { return sliding_windows<Seq>(pad<Seq>(v, 1, 1), Key{3}); }, x);
  check_second_order(
      [](const X& a, const X& b) { return einsum<"batch query=seq, batch key=seq -> key query">(a, a * b); }, x, w);
  const auto positions = Tensor<int, Batch, Key>::from({3, 0, 3, 1}, Batch{2}, Key{2});
  check_second_order([&](const X& v) { return scatter_add<Seq>(v, positions, gather<Seq>(v * v, positions)); }, x);
  check_second_order([](const X& v) { return masked_select(v, arange(Seq{4}) % 2 == 1); }, x);
}

TEST_CASE("a primitive has a first gradient, and says that it has no second") {
  const Var x(positive(1));
  const auto y = sum(primitive([](auto in) { return in * in; }, [](auto dy, auto, auto in) { return 2 * dy * in; }, x));
  const auto slope = grad(y, x);
  CHECK(max(abs(slope - 2 * x)).item() == 0);
  CHECK(sum(abs(x.grad())).item() == 0);
  CHECK_THAT(fault<Error>([&] { sum(slope).backward(); }), ContainsSubstring("just once"));
}

TEST_CASE("jvp is the change along a direction") {
  const auto x = positive(1), direction = positive(2);
  const auto function = [](const auto& v) { return sum<Batch>(softmax<Seq>(v * v)); };
  const auto [y, change] = jvp(function, x, direction);
  CHECK(y.value().to_vector() == function(x).to_vector());
  CHECK(max(abs(change - (function(x + 1e-6 * direction) - function(x - 1e-6 * direction)) / 2e-6)).item() < 1e-8);
}

TEST_CASE("a recomputed block keeps nothing, and gives the same gradients to what it captures") {
  const Var w(positive(2));
  const auto twice = [](const X& x, const X& weight) {
    const X scaled = weight * 2;
    const auto block = [=](const X& v) { return tanh(v * scaled) + v * weight; };
    return recompute(block, recompute(block, x)) * scaled;
  };
  check_gradients(twice, positive(1), w);
  check_second_order([&](const X& weight, const X& x) { return twice(x, weight); }, w, positive(1));

  std::weak_ptr<detail::Storage> inner;
  const auto y = recompute(
      [&](const X& v) {
        const X hidden = exp(v);
        inner = detail::raw(hidden).value.storage;
        return hidden * hidden;
      },
      w);
  CHECK(inner.expired());
  CHECK(max(abs(grad(sum(y), w) - 2 * y)).item() < 1e-12);

  nn::Dropout dropout(0.5F, 1);
  check_gradients([&](const X& x) { return recompute([dropout](const X& v) mutable { return dropout(v); }, x); }, w);
  const auto drawn = recompute([&](const X& v) { return dropout(v); }, w);
  CHECK_THAT(fault<Error>([&] { sum(drawn).backward(); }), ContainsSubstring("by value"));
}

TEST_CASE("backward notices a write through a pointer that was taken after the forward pass, but allows a read") {
  const Var x(positive(1));
  const auto loss = sum(x * x);
  double* elements = at<Batch>(x.value(), 1).data();
  loss.backward();
  elements[3] = 7;
  CHECK_THAT(fault<Error>([&] { loss.backward(); }), ContainsSubstring("was changed"));
}

}  // namespace
}  // namespace heed::test
