// Operations that compute new elements.
#include <cmath>
#include <limits>

#include "common.hpp"

// The linker routes calls of cblas_sgemm through here.
namespace {
int sgemm_calls = 0;
}
extern "C" {
using Sgemm = void(int, int, int, int, int, int, float, const float*, int, const float*, int, float, float*, int);
Sgemm __real_cblas_sgemm;
void __wrap_cblas_sgemm(int order, int turn_a, int turn_b, int m, int n, int k, float alpha, const float* a, int lda,
                        const float* b, int ldb, float beta, float* c, int ldc) {
  ++sgemm_calls;
  __real_cblas_sgemm(order, turn_a, turn_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
}
}

namespace heed::test {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();
constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

Tensor<float, Seq> row(std::initializer_list<float> values) {
  return Tensor<float, Seq>::from(values, Seq{values.size()});
}

TEST_CASE("operands line up by name, in the order of the one that has all the axes") {
  const auto x = counting(Batch{2}, Seq{2});
  const auto by_batch = Tensor<float, Batch>::from({10, 20}, Batch{2});
  CHECK((x + by_batch).to_vector() == Floats{10, 11, 22, 23});
  CHECK((row({10, 20}) - x).to_vector() == Floats{10, 19, 8, 17});
  CHECK((x * rearrange<"batch seq -> seq batch">(x)).to_vector() == Floats{0, 1, 4, 9});
  CHECK(is<Tensor<float, Batch, Seq>>(rearrange<"batch -> batch 1 1">(by_batch) + x));
  CHECK((counting(Merged(Batch{2}, Seq{2})) + by_batch).to_vector() == Floats{10, 11, 22, 23});
  CHECK(fault([&] { x + row({1, 2, 3}); }) == "+: axis 'seq' has size 2 in one place and 3 in another");
  // A named axis of size 1 does not stretch.
  CHECK_THROWS_AS(x + row({1}), ShapeError);
}

TEST_CASE("element types meet as in C++, but a number does not widen floats") {
  const auto integers = counting<int>(Seq{3});
  CHECK(is<Tensor<float, Seq>>(row({1}) * 0.5));
  CHECK(is<Tensor<double, Seq>>(integers * 0.5));
  CHECK(is<Tensor<float, Seq>>(integers + row({1, 2, 3})));
  CHECK((7 / (integers + 1)).to_vector() == std::vector{7, 3, 2});
  CHECK(sigmoid(Tensor<unsigned>::full(40)).item() == Approx(1));
  CHECK(sum(integers > 0).item() == 2);
  CHECK(cast<int>(row({1.5, -1.5})).to_vector() == std::vector{1, -1});
  CHECK(map(integers, [](int i) { return i % 2 == 0; }).to_vector() == Bools{true, false, true});
  CHECK_THAT(fault<Error>([&] { 1 / integers; }), ContainsSubstring("divided by zero"));
  CHECK_THROWS_AS(Tensor<int>::full(std::numeric_limits<int>::min()) / -1, Error);
}

TEST_CASE("comparisons, logic and where") {
  const auto x = row({1, 2, 3});
  CHECK((x < 2).to_vector() == Bools{true, false, false});
  CHECK((x <= 2).to_vector() == Bools{true, true, false});
  CHECK((x >= 2 && x != 3).to_vector() == Bools{false, true, false});
  CHECK((!(x > 1) || x == 3).to_vector() == Bools{true, false, true});
  CHECK(where(x > 1, counting(Batch{2}, Seq{3}), -1).to_vector() == Floats{-1, 1, 2, -1, 4, 5});
  CHECK(where(x > 1, 1, 0).to_vector() == std::vector{0, 1, 1});
  CHECK(clamp(x, 1.5, 2.5).to_vector() == Floats{1.5, 2, 2.5});
  const auto odd = row({not_a_number, infinity, 0});
  CHECK(isfinite(odd).to_vector() == Bools{false, false, true});
  CHECK(isnan(maximum(x, odd)).to_vector() == Bools{true, false, false});
  CHECK(isnan(minimum(odd, x)).to_vector() == Bools{true, false, false});
}

TEST_CASE("functions of elements are the C library's") {
  for (const double v : {0.3, 2.5}) {
    const auto x = Tensor<double>::full(v);
    const std::vector got{exp(x),   log(x),  sqrt(x),  sin(x),  cos(x),   tanh(x), log1p(x),  expm1(x),  erf(x),
                          floor(x), ceil(x), round(x), abs(-x), relu(-x), relu(x), pow(x, 3), sigmoid(x)};
    const std::vector expected{std::exp(v),
                               std::log(v),
                               std::sqrt(v),
                               std::sin(v),
                               std::cos(v),
                               std::tanh(v),
                               std::log1p(v),
                               std::expm1(v),
                               std::erf(v),
                               std::floor(v),
                               std::ceil(v),
                               std::round(v),
                               v,
                               0.0,
                               v,
                               v * v * v,
                               (1 + std::tanh(v / 2)) / 2};
    for (std::size_t i = 0; i < got.size(); ++i) CHECK(got[i].item() == Approx(expected.at(i)).epsilon(1e-12));
  }
}

TEST_CASE("reductions by axis") {
  const auto x = counting(Batch{2}, Merged(Heads{2}, Seq{2}));
  CHECK(is<Tensor<float, Batch, Seq>>(sum<Heads>(x)));
  CHECK(sum<Heads>(x).to_vector() == Floats{2, 4, 10, 12});
  CHECK(mean<Seq, Batch>(x).to_vector() == Floats{2.5, 4.5});
  CHECK(max<Merged<Heads, Seq>>(x).to_vector() == Floats{3, 7});
  CHECK(prod(row({2, 3, 4})).item() == 24);
  CHECK(any<Batch>(x > 6).to_vector() == Bools{false, false, false, true});
  CHECK(std::isnan(min(row({1, not_a_number, 0})).item()));
  CHECK(max(row({-infinity})).item() == -infinity);
  CHECK(sum(Tensor<std::uint8_t, Seq>::full(200, Seq{2})).item() == 400);
  CHECK(sum(repeat<" -> seq">(Tensor<float>::full(0.1F), Seq{1'000'000})).item() == Approx(1e5).epsilon(1e-7));
  CHECK(fault([] { max<Seq>(row({})); }) == "max: axis 'seq' has size 0, and so no extreme");
}

TEST_CASE("argmax and argmin find the first extreme") {
  const auto x = Tensor<float, Batch, Seq>::from({1, 5, 5, 7, 0, 5}, Batch{2}, Seq{3});
  CHECK(is<Tensor<Index, Batch>>(argmax<Seq>(x)));
  CHECK(argmax<Seq>(x).to_vector() == Indices{1, 0});
  CHECK(argmax<Batch>(x).to_vector() == Indices{1, 0, 0});
  CHECK(argmin<Seq>(cast<int>(x)).to_vector() == Indices{0, 1});
  CHECK(argmax<Seq>(row({1, not_a_number, 9, not_a_number})).item() == 1);
  CHECK(argmax<Seq>(counting(Batch{0}, Seq{2})).size() == 0);
  CHECK_THROWS_AS(argmax<Seq>(row({})), ShapeError);
}

TEST_CASE("softmax and log_softmax work along any axis, and on large scores") {
  const float three = std::log(3.0F);
  const auto x = Tensor<float, Key, Query>::from({0, 1000, three, -1000}, Key{2}, Query{2});
  CHECK(max(abs(softmax<Key>(x) - Tensor<float, Key, Query>::from({0.25, 1, 0.75, 0}, Key{2}, Query{2}))).item() <
        1e-6);
  CHECK(max(abs(exp(log_softmax<Key>(x)) - softmax<Key>(x))).item() < 1e-6);
  CHECK(log_softmax<Key>(x).at<Key, Query>(1, 1).item() == -2000);
  CHECK(softmax<Seq>(row({0, -infinity})).to_vector() == Floats{1, 0});
  CHECK(log_softmax<Seq>(row({0, -infinity})).to_vector() == Floats{0, -infinity});
  CHECK(softmax<Seq>(row({})).size() + log_softmax<Seq>(row({})).size() == 0);
}

TEST_CASE("einsum calls cblas_sgemm once for each matrix, and agrees with plain loops") {
  Generator generator(3);
  const Index heads = 3, queries = 9, keys = 11, width = 7;
  const auto q = generator.normal(Query{queries}, Merged(Heads{heads}, HeadDim{width}));
  const auto k = slice<Key>(generator.normal(HeadDim{width}, Heads{heads}, Key{keys + 2}), 1, keys + 1);
  const auto error = [&](const auto& scores) {
    double worst = 0;
    for (Index i = 0; i < scores.size(); ++i) {
      const Index head = i % heads, query = i / heads % queries, key = i / heads / queries;
      double expected = 0;
      for (Index d = 0; d < width; ++d) expected += q.xt()(query, head * width + d) * k.xt()(d, head, key);
      worst = std::max(worst, std::abs(expected - scores.template at<Heads, Query, Key>(head, query, key).item()));
    }
    return worst;
  };
  sgemm_calls = 0;
  CHECK(error(einsum<"query (heads head_dim), head_dim heads key -> heads query key">(q, k)) < 1e-5);
  CHECK(sgemm_calls == heads);
  CHECK(error(einsum<"query (heads head_dim), head_dim heads key -> key heads query">(q, k)) < 1e-5);
  CHECK(error(einsum<"query (heads head_dim), head_dim heads key -> query key heads">(q, k)) < 1e-5);
  CHECK(error(einsum<"query (heads head_dim), head_dim heads key -> heads key query">(q, cast<double>(k))) < 1e-5);

  sgemm_calls = 0;
  einsum<"batch seq model, model hidden -> batch seq hidden">(counting(Batch{4}, Seq{5}, Model{6}),
                                                              counting(Model{6}, Hidden{7}));
  CHECK(sgemm_calls == 1);
}

TEST_CASE("einsum takes integers and repeated views, and checks sizes") {
  CHECK(einsum<"seq, seq -> ">(counting<int>(Seq{4}), counting<int>(Seq{4})).item() == 14);
  CHECK(einsum<"seq, seq -> ">(row({1, 1, 0}) > 0, row({1, 1, 1}) > 0).item() == 2);
  const auto ones = repeat<" -> query seq">(Tensor<float>::full(1), Query{20}, Seq{10});
  CHECK(einsum<"query seq, seq -> query">(ones, counting(Seq{10})).to_vector() == Floats(20, 45));
  CHECK(fault([] {
          einsum<"seq, seq -> ">(row({1}), row({1, 2}));
        }) == "einsum \"seq, seq -> \": axis 'seq' has size 1 in one place and 2 in another");
}

TEST_CASE("concatenate and stack match axes by name") {
  const auto x = counting(Batch{2}, Seq{2});
  const auto y = counting<int>(Seq{1}, Batch{2}) + 8;
  CHECK(concatenate<Seq>(x, y, counting(Batch{2}, Seq{0})).to_vector() == Floats{0, 1, 8, 2, 3, 9});
  CHECK(concatenate<Seq>(split<Seq>(x, 1, 1)).to_vector() == x.to_vector());
  CHECK(stack<Key>(x, rearrange<"batch seq -> seq batch">(x + 4)).to_vector() == counting(Seq{8}).to_vector());
  CHECK(stack<Seq>(unbind<Seq>(x)).to_vector() == Floats{0, 2, 1, 3});
  CHECK(is<Tensor<float, Seq, Batch>>(stack<Seq>(unbind<Seq>(x))));
  CHECK(is<Tensor<float, Axis<"key", 2>, Batch, Seq>>(stack<Key>(x, x)));
  CHECK(is<Tensor<float, Axis<"seq", 5>>>(concatenate<Seq>(counting(Axis<"seq", 2>()), counting(Axis<"seq", 3>()))));

  CHECK(fault([&] { concatenate<Batch>(x, y); }) == "concatenate: axis 'seq' has size 2 in one place and 1 in another");
  CHECK_THROWS_AS(stack<Key>(x, y), ShapeError);
  CHECK_THROWS_AS((stack<Axis<"key", 3>>(std::vector{x, x})), ShapeError);
  CHECK_THROWS_AS(stack<Key>(std::vector<Tensor<float, Seq>>()), ShapeError);
}

TEST_CASE("unpack restores the packed axes, after the others have changed") {
  const auto token = counting(Batch{2}, Model{2});
  const auto grid = counting(Batch{2}, Query{1}, Key{2}, Model{2});
  const auto [sequence, shapes] = pack<"batch * model", Seq>(token, grid);
  CHECK(is<Tensor<float, Batch, Seq, Model>>(sequence));
  const auto [one, many] = unpack<"batch *">(sum<Model>(sequence), shapes);
  CHECK(one.to_vector() == Floats{1, 5});
  CHECK(is<Tensor<float, Batch, Query, Key>>(many));
  CHECK(many.to_vector() == Floats{1, 5, 9, 13});

  const auto by_hand = std::tuple(std::tuple(), std::tuple(Query{2}, Key{2}));
  CHECK(fault([&] { unpack<"*">(row({1, 2, 3}), by_hand); }) == "unpack: axis 'seq' has size 3, not 1 + 4");
  CHECK_THAT(fault([&] { pack<"batch *">(token, counting(Batch{3})); }), ContainsSubstring("'batch' has size 2"));
}

TEST_CASE("select takes the same positions from every row, and gather takes each row's own") {
  const auto x = counting(Batch{2}, Seq{3}, Model{2});
  const auto two = Tensor<int, Key>::from({2, 0}, Key{2});
  CHECK(is<Tensor<float, Batch, Key, Model>>(select<Seq>(x, two)));
  CHECK(select<Seq>(x, two).to_vector() == Floats{4, 5, 0, 1, 10, 11, 6, 7});
  CHECK(gather<Seq>(x, two).to_vector() == select<Seq>(x, two).to_vector());

  const auto picked = gather<Seq>(x, rename<"key -> batch">(two));
  CHECK(is<Tensor<float, Batch, Model>>(picked));
  CHECK(picked.to_vector() == Floats{4, 5, 6, 7});
  const auto order = Tensor<Index, Seq, Batch>::from({1, 0, 1, 2}, Seq{2}, Batch{2});
  CHECK(gather<Seq>(x, order).to_vector() == Floats{2, 3, 2, 3, 6, 7, 10, 11});
  const auto noise = Generator(5).normal(Batch{4}, Seq{5}, Model{3});
  CHECK(gather<Seq>(noise, argmax<Seq>(noise)).to_vector() == max<Seq>(noise).to_vector());

  CHECK(fault([&] { select<Model>(x, two); }) == "select: axis 'model' has size 2, and so no position 2");
  CHECK(fault([&] { gather<Seq>(x, two - 1); }) == "gather: axis 'seq' has size 3, and so no position -1");
  CHECK_THROWS_AS(gather<Seq>(x, arange(Batch{3})), ShapeError);
}

TEST_CASE("an axis can have another name in one pattern") {
  const auto x = counting<float>(Batch{2}, Seq{3});
  const auto products = einsum<"batch query=seq, batch key=seq -> query key">(x, x);
  CHECK(is<Tensor<float, Query, Key>>(products));
  CHECK(products.to_vector() == Floats{9, 12, 15, 12, 17, 22, 15, 22, 29});
  const auto swapped = rearrange<"query key -> query=key key=query">(slice<Key>(products, 0, 2));
  CHECK(is<Tensor<float, Query, Key>>(swapped));
  CHECK(swapped.to_vector() == Floats{9, 12, 15, 12, 17, 22});
  CHECK(is<Tensor<float, Model>>(reduce<"b=batch s=seq -> model=s", Sum>(x)));
  CHECK(inverse_rearrange<"b=batch seq -> key=seq b">(rearrange<"b=batch seq -> key=seq b">(x), x).to_vector() ==
        x.to_vector());
}

TEST_CASE("remainders, selection by a mask, and unit length") {
  CHECK(((arange<int>(Seq{5}) - 2) % 2).to_vector() == std::vector{0, -1, 0, 1, 0});
  const auto x = counting<float>(Batch{2}, Seq{3});
  CHECK(masked_select(x, at<Batch>(x, 0) != 1).to_vector() == Floats{0, 2, 3, 5});
  CHECK(masked_select(x, arange(Seq{3}) < 0).size() == 0);
  CHECK_THROWS_AS(masked_select(x, arange(Seq{2}) < 1), ShapeError);
  CHECK(normalize<Seq>(Tensor<float, Batch, Seq>::from({3, 4, 0, 0}, Batch{2}, Seq{2})).to_vector() ==
        Floats{0.6F, 0.8F, 0, 0});
}

TEST_CASE("an integer tensor refuses floats that it cannot hold") {
  using Integers = Tensor<int, Seq>;
  CHECK(Integers::from(Floats{2.5F}, Seq{1}).to_vector() == std::vector{2});
  CHECK_THROWS_AS(Integers::from(Floats{NAN}, Seq{1}), Error);
  CHECK_THROWS_AS(Integers::from(Tensor<double, Seq>::full(1e20, Seq{1}).xt()), Error);
}

}  // namespace
}  // namespace heed::test
