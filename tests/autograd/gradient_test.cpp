// The gradient of every operation against finite differences, and the rules of the tape.
#include <sstream>
#include <thread>

#include "gradient_check.hpp"
#include "tensor/common.hpp"

namespace heed::test {
namespace {

/// Distinct values between 0.3 and 1.5 in no order, far enough apart that no nudge crosses a tie.
template <class T = double, class... Axes>
Tensor<T, Axes...> sample(int salt, Axes... axes) {
  return map(counting<int>(axes...), [salt](int i) { return static_cast<T>(0.31 + (i * 17 + salt) % 47 / 40.0); });
}

TEMPLATE_TEST_CASE("gradients of functions of one element", "", float, double) {
  using X = Var<TestType, Seq>;
  const auto x = sample<TestType>(1, Seq{6});
  check_gradients([](const X& v) { return stack<Key>(-v, exp(v), log(v), sqrt(v), sin(v), cos(v)); }, x);
  check_gradients([](const X& v) { return stack<Key>(tanh(v), sigmoid(v), log1p(v), expm1(v), erf(v)); }, x);
  check_gradients([](const X& v) { return stack<Key>(abs(v), relu(v), floor(v), ceil(v), round(v), v); }, x - 0.9);
}

TEST_CASE("gradients of sorting, shifting, scattering and statistics") {
  using X = Var<double, Batch, Seq>;
  const auto x = sample(1, Batch{2}, Seq{5});
  check_gradients(
      [](const X& v) {
        return stack<Key>(sort<Seq>(v), cumsum<Seq>(v), cumsum<Batch>(v), flip<Seq>(v), flip<Batch, Seq>(v),
                          roll<Seq>(v, 2));
      },
      x);
  check_gradients(
      [](const X& v) { return concatenate<Seq>(top_k<Seq>(v, 2).values, pad<Seq>(v, 1, 2), slice<Seq>(v, 1, 5, 2)); },
      x);
  check_gradients([](const X& v) { return stack<Key>(variance<Seq>(v, 1), log_sum_exp<Seq>(v)); }, x);
  // These windows overlap, and yet have as many elements as their source.
  check_gradients([](const X& v) { return sliding_windows<Seq>(pad<Seq>(v, 0, 1), Key{3}, 2); }, x);
  check_gradients([](const X& v) { return sliding_windows<Seq>(v, Key{3}); }, x);
  const auto positions = Tensor<int, Batch, Key>::from({4, 0, 4, 1, 1, 3}, Batch{2}, Key{3});
  check_gradients([&](auto a, auto b) { return scatter_add<Seq>(a, positions, b); }, x, sample(2, Key{3}));
  check_gradients([](auto a, auto b) { return outer(a, b); }, x, sample(2, Key{3}));
  check_gradients([](auto a, auto b, auto c) { return einsum<"batch seq, seq key, key -> batch">(a, b, c); }, x,
                  sample(2, Seq{5}, Key{3}), sample(3, Key{3}));
}

TEST_CASE("a gradient passes through a cast between float and double") {
  const Var x(Tensor<float, Seq>::from({1, 2}, Seq{2}));
  const auto square = x * x;
  const Var scale(Tensor<double>::full(3));
  sum(cast<float>(cast<double>(square) * scale) + square).backward();
  CHECK(x.grad().to_vector() == Floats{8, 16});
  CHECK(scale.grad().item() == 5);
  CHECK(is<Tensor<int, Seq>>(cast<int>(x)));
}

TEMPLATE_TEST_CASE("gradients of arithmetic, summed over broadcast axes", "", float, double) {
  const auto x = sample<TestType>(1, Batch{2}, Seq{3});
  const auto y = sample<TestType>(9, Seq{3});
  check_gradients([](auto a, auto b) { return stack<Key>(a + b, b - a, a * b, b / a, pow(a, b), a * a); }, x, y);
  check_gradients([](auto a, auto b) { return stack<Key>(maximum(a, b), minimum(a, b), where(a > b, a, b)); }, x, y);
  check_gradients([&](auto a) { return stack<Key>(2 / a, a * y, pow(-a, 2), clamp(a, 0.5, 1)); }, x);
}

TEMPLATE_TEST_CASE("gradients of reductions and softmax", "", float, double) {
  const auto x = sample<TestType>(2, Batch{2}, Merged(Seq{3}, Heads{2}));
  check_gradients([](auto v) { return stack<Key>(sum<Seq>(v), mean<Seq>(v), prod<Seq>(v), max<Seq>(v), min<Seq>(v)); },
                  x);
  check_gradients([](auto v) { return reduce<"batch (seq heads) -> heads 1", Mean>(v); }, x);
  check_gradients([](auto v) { return stack<Key>(softmax<Seq>(v), softmax<Heads>(v), log_softmax<Batch>(v)); }, x);
}

TEMPLATE_TEST_CASE("gradients of einsum", "", float, double) {
  const auto q = sample<TestType>(3, Query{5}, Model{8});
  const auto k = sample<TestType>(4, HeadDim{4}, Key{5}, Heads{2});
  check_gradients(
      [](auto a, auto b) {
        return einsum<"query (heads head_dim), head_dim key heads -> (key heads) query">(a, b, Heads{2}) / 4;
      },
      q, k);
  check_gradients([](auto a, auto b, auto c) { return einsum<"query model, ... heads, query -> ...">(a, b, c) / 40; },
                  q, k, sample<TestType>(5, Query{5}));
  check_gradients([](auto a) { return einsum<"query model -> model">(a); }, q);
}

TEST_CASE("gradients through views and copies") {
  const auto x = rearrange<"model seq -> seq model">(sample(1, Model{4}, Seq{4}));
  check_gradients([](auto v) { return rearrange<"seq (heads d) -> (d seq) heads">(v, Heads{2}); }, x);
  check_gradients([](auto v) { return rename<"(model seq) -> key">(rearrange<"seq model -> (model seq)">(v)); }, x);
  check_gradients([](auto v) { return view<"seq model -> model 1 seq">(exp(v)); }, x);
  check_gradients([](auto v) { return repeat<"seq model -> key (seq 2) model">(v, Key{2}); }, x);
  check_gradients([](auto v) { return repeat<"seq model -> seq key model">(slice<Seq>(exp(v), 0, 2), Key{2}); }, x);
  check_gradients([](auto v) { return at<Seq>(v, 1) * unbind<Seq>(v)[2] + diagonal<Model, Seq>(v); }, x);
  check_gradients([](auto v) { return split<Model>(v, 2, 2)[0] / split<Model>(v, 1, 2, 1)[1]; }, x);
  check_gradients(
      [](auto v) {
        constexpr Name pattern("seq (heads d) -> heads seq d");
        return inverse_rearrange<pattern>(exp(rearrange<pattern>(v, Heads{2})), v);
      },
      x);
}

TEST_CASE("gradients of joins and look-ups") {
  const auto x = sample(1, Batch{2}, Seq{3});
  const auto y = sample(7, Seq{2}, Batch{2});
  check_gradients([](auto a, auto b) { return concatenate<Seq>(a, b, sample(3, Batch{2}, Seq{1}), a); }, x, y);
  check_gradients([](auto a) { return stack<Seq>(unbind<Seq>(a)); }, x);
  check_gradients(
      [](auto a, auto b) {
        const auto [both, shapes] = pack<"*">(a, b);
        const auto [first, second] = unpack<"*">(softmax<Axis<"packed">>(both), shapes);
        return first * sum<Seq>(second);
      },
      x, y);
  const auto positions = Tensor<int, Key, Batch>::from({2, 0, 2, 1}, Key{2}, Batch{2});
  check_gradients([&](auto a) { return select<Seq>(a, rename<"batch -> query">(positions)); }, x);
  check_gradients([&](auto a) { return gather<Seq>(a, positions); }, x);
}

TEST_CASE("gradients at zeros, ties and empty axes") {
  const auto zeros = Tensor<double, Batch, Seq>::from({2, 0, 3, 0, 0, 3}, Batch{2}, Seq{3});
  check_gradients([](auto v) { return prod<Seq>(v); }, zeros);
  const Var x(zeros);
  max(x).backward();
  CHECK(x.grad().to_vector() == std::vector<double>{0, 0, 0.5, 0, 0, 0.5});
  x.zero_grad();
  const auto nothing = slice<Seq>(x, 1, 1);
  sum(einsum<"batch seq, key seq -> batch key">(nothing, rename<"batch -> key">(exp(nothing)))).backward();
  CHECK(x.grad().to_vector() == std::vector<double>(6));
}

const auto hypotenuse = [](const auto& a, const auto& b) { return sqrt(a * a + b * b); };

TEST_CASE("a primitive brings its own gradient") {
  const auto slopes = [](const auto& dy, const auto& y, const auto& a, const auto& b) {
    return std::tuple(dy * a / y, sum<Batch>(dy * b / y));
  };
  const auto x = sample(1, Batch{2}, Seq{3});
  const auto y = sample(5, Seq{3});
  check_gradients([&](auto a, auto b) { return primitive(hypotenuse, slopes, exp(a), b); }, x, y);
  check_gradients([&](auto b) { return primitive(hypotenuse, slopes, x, b); }, y);
  CHECK(is<Tensor<double, Batch, Seq>>(primitive(hypotenuse, slopes, x, y)));

  // The result may be any view of an input.
  const auto last_row = [](const auto& a) { return at<Batch>(a, 1); };
  const auto padded = [](const auto& dy, const auto&, const auto&) { return stack<Batch>(dy * 0, dy); };
  check_gradients([&](auto a) { return primitive(last_row, padded, a); }, x);
  const Var three_rows(sample(1, Batch{3}, Seq{3}));
  CHECK_THAT(fault([&] { sum(primitive(last_row, padded, three_rows)).backward(); }),
             ContainsSubstring("axis 'batch' has size 3 in one place and 2"));
}

TEST_CASE("the check of gradients notices one that is a little wrong") {
  const auto nearly = [](auto x) {
    return primitive([](auto v) { return exp(v); }, [](auto dy, auto y, auto) { return 1.05 * dy * y; }, x);
  };
  CHECK(gradient_error(nearly, Var(sample<float>(1, Seq{6}))) > 1);
}

TEST_CASE("gradients add up until they are cleared") {
  const Var x(counting(Seq{3}));
  const auto loss = sum(x * x);
  loss.backward();
  loss.backward();
  CHECK(is<Tensor<const float, Seq>>(x.grad()));
  CHECK(x.grad().to_vector() == Floats{0, 4, 8});
  x.zero_grad();
  (x * 2).backward(counting(Seq{3}));
  CHECK(slice<Seq>(x, 1, 3).grad().to_vector() == Floats{2, 4});
  CHECK_THROWS_AS(x.backward(counting(Seq{2})), ShapeError);
  CHECK_THAT(fault<Error>([&] { loss.grad(); }), ContainsSubstring("ask the leaf"));
  CHECK((std::ostringstream() << loss).str() == "Var<float> 5");
  CHECK(is<Tensor<Index>>(argmax<Seq>(x)));
}

TEST_CASE("nothing is recorded under NoGrad, on that thread alone") {
  const Var x(counting(Seq{3}));
  {
    const NoGrad no_grad;
    CHECK_FALSE(exp(x).requires_grad());
    CHECK_THAT(fault<Error>([&] { sum(x).backward(); }), ContainsSubstring("NoGrad"));
    bool elsewhere = false;
    std::thread([&] { elsewhere = exp(x).requires_grad(); }).join();
    CHECK(elsewhere);
  }
  CHECK(exp(x).requires_grad());
  CHECK_FALSE(exp(Var<float, Seq>::constant(x.value())).requires_grad());
}

TEST_CASE("backward refuses data that changed after the forward pass") {
  const Var x(counting(Seq{3}));
  const auto loss = sum(x * x);
  x.value().fill(1);
  CHECK_THAT(fault<Error>([&] { loss.backward(); }), ContainsSubstring("was changed"));

  Floats buffer{1, 2, 3};
  const auto borrowing = sum(x * Tensor<float, Seq>::borrow(buffer, Seq{3}));
  buffer[1] = 0;
  CHECK_THAT(fault<Error>([&] { borrowing.backward(); }), ContainsSubstring("was changed"));

  // The failures leave nothing behind.
  x.zero_grad();
  sum(x * x).backward();
  CHECK(x.grad().to_vector() == Floats{2, 2, 2});
}

TEST_CASE("backward notices a write through an xtensor view that was taken earlier or later") {
  const Var x(counting(Seq{3}));
  const auto loss = sum(x * x);
  auto outside = x.value().mutable_xt();
  CHECK_THROWS_AS(loss.backward(), Error);
  const auto again = sum(x * x);
  outside(0) = 5;
  CHECK_THROWS_AS(again.backward(), Error);
}

TEST_CASE("a long chain is walked and freed without recursion") {
  const Var x(Tensor<double>::full(0));
  Var<double> total = x;
  for (int i = 0; i < 50'000; ++i) total = total + x;
  total.backward();
  CHECK(x.grad().item() == 50'001);
}

}  // namespace
}  // namespace heed::test
