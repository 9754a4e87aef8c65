// Axes, the Tensor type, and the operations that give views.
#include <iomanip>
#include <sstream>

#include "common.hpp"

namespace heed::test {
namespace {

using Four = Axis<"head_dim", 4>;

TEST_CASE("an axis value is a size") {
  CHECK(Seq{std::size_t{7}}.size() == 7);
  CHECK(HeadDim(Four{}).size() == 4);
  CHECK(Merged(Heads{2}, Seq{6}) != Merged(Heads{3}, Seq{4}));
  static_assert(!std::is_default_constructible_v<Seq>);
  static_assert(std::is_convertible_v<Four, HeadDim> && !std::is_convertible_v<HeadDim, Four>);
  CHECK(fault([] { Seq{-1}; }) == "Axis: axis 'seq' cannot have size -1");
  CHECK(fault([] { Four{HeadDim{5}}; }) == "Axis: axis 'head_dim' has size 4 in one place and 5 in another");
}

TEST_CASE("a tensor starts as zeros and knows its sizes") {
  const Tensor<float, Batch, Merged<Heads, Four>> x(Batch{2}, {Heads{3}, Four{}});
  CHECK(x.to_vector() == Floats(24));
  CHECK(x.shape() == std::array<Index, 2>{2, 12});
  CHECK(x.size<Heads>() == 3);
  CHECK(x.size<Merged<Heads, HeadDim>>() == 12);
  CHECK(x.axis<Batch>() == Batch{2});
  CHECK(Tensor<float, Merged<Heads, Seq>>({Heads{2}, Seq{3}}).size() == 6);
  CHECK(Tensor<int>().item() == 0);
  CHECK(Tensor<bool, Four>().size() == 4);
  CHECK(Tensor<float, Four>(HeadDim{4}).size() == 4);
  CHECK_THROWS_AS((Tensor<float, Four>(HeadDim{5})), ShapeError);
  CHECK_THROWS_AS((Tensor<float, Batch, Seq>(Batch{1LL << 40}, Seq{1LL << 40})), ShapeError);
  CHECK(fault([] { Tensor<float, Seq>::from({1, 2}, Seq{3}); }) == "from: the axes hold 3 elements, and 2 were given");
}

TEST_CASE("static sizes become dynamic implicitly, and static again only when asked") {
  using Fixed = Tensor<float, Four>;
  using Free = Tensor<float, HeadDim>;
  static_assert(std::is_convertible_v<Fixed, Free> && !std::is_convertible_v<Free, Fixed>);
  const Free x = Fixed();
  CHECK(shares_storage(Fixed(x), x));
  CHECK(is<Fixed>(x + Fixed()));
  CHECK_THROWS_AS(Fixed(Free(HeadDim{3})), ShapeError);
}

TEST_CASE("the patterns of the design keep and forget factors") {
  const auto a = counting(Batch{2}, Seq{3}, Heads{2}, Four{});
  const Tensor<float, Batch, Seq, Merged<Heads, Four>> b =
      rearrange<"batch seq heads head_dim -> batch seq (heads head_dim)">(a);
  const auto q = rearrange<"batch seq (heads head_dim) -> batch heads seq head_dim">(b);
  CHECK(is<Tensor<float, Batch, Heads, Seq, Four>>(q));
  CHECK(q.at<HeadDim, Batch, Seq, Heads>(3, 1, 2, 0).item() == 24 + 16 + 3);

  const auto x = rename<"(heads head_dim) -> model">(b);
  CHECK(is<Tensor<float, Batch, Seq, Model>>(x));
  CHECK(rearrange<"batch seq (heads head_dim) -> batch heads seq head_dim">(x, Heads{2}).to_vector() == q.to_vector());
  CHECK(is<Tensor<float, Batch, Heads, Key, Four>>(rename<"seq -> key">(q)));
  CHECK(is<Tensor<float, Batch, Heads, Key, Four>>(rename<Seq, Key>(q)));
  CHECK(is<Tensor<float, Seq, Heads, Batch, Four>>(rename<"batch seq -> seq batch">(q)));
  CHECK(is<Tensor<float, Batch, Unit, Unit, Seq>>(rearrange<"batch seq -> batch 1 1 seq">(x.at<Model>(0))));
  CHECK(
      is<Tensor<float, Axis<"a", 2>, Axis<"b", 2>>>(rearrange<"(a b) -> a b">(Tensor<float, Four>(), Axis<"a", 2>())));
}

TEST_CASE("sizes that do not fit a pattern name the operation, the axis and both sizes") {
  const auto x = counting(Model{10});
  CHECK(fault([&] { rearrange<"(heads d) -> heads d">(x, Heads{3}); }) ==
        "rearrange \"(heads d) -> heads d\": axis 'model' has size 10, which is not a multiple of 3");
  CHECK_THAT(fault([&] { rearrange<"(heads d) -> heads d">(x, Heads{0}); }), ContainsSubstring("multiple of 0"));
  CHECK_THAT(fault([&] { rearrange<"model -> model">(x, Model{4}); }), ContainsSubstring("has size 10, not 4"));
  CHECK_THAT(fault([&] { rearrange<"1 -> ">(x); }), ContainsSubstring("has size 10, not 1"));
  CHECK_THROWS_AS(repeat<"model -> model key">(x, Key{1LL << 62}), ShapeError);
}

TEST_CASE("a pattern that strides can express takes no memory") {
  const auto x = counting(Batch{2}, Seq{3}, Model{8});
  release_unused_memory();
  const std::size_t before = detail::BufferPool::local().fresh_blocks();
  const auto heads = rearrange<"batch seq (heads d) -> heads (batch seq) d">(x, Heads{2});
  const auto tiled = repeat<"batch seq model -> batch key seq model">(x, Key{1000});
  CHECK(detail::BufferPool::local().fresh_blocks() == before);
  CHECK(shares_storage(heads, x));
  CHECK(shares_storage(tiled, x));
  CHECK_FALSE(shares_storage(rearrange<"batch seq model -> (seq batch) model">(x), x));
}

TEMPLATE_TEST_CASE("copies put every element in its place, whatever the sizes", "", float, double, std::int16_t) {
  for (const Index rows : {1, 2, 3, 4, 7, 16, 37, 135}) {
    for (const Index columns : {1, 2, 3, 4, 5, 16, 33, 131}) {
      const auto x = slice<Key>(counting<TestType>(Batch{2}, Query{rows}, Key{columns + 1}), 1, columns + 1);
      std::vector<TestType> transposed, swapped;
      for (Index i = 0; i < x.size(); ++i) {
        const auto value = [&](Index batch, Index row, Index column) {
          return static_cast<TestType>((batch * rows + row) * (columns + 1) + column + 1);
        };
        transposed.push_back(value(i / (rows * columns), i % rows, i / rows % columns));
        swapped.push_back(value(i / columns % 2, i / (2 * columns), i % columns));
      }
      REQUIRE(rearrange<"batch query key -> batch key query">(x).to_vector() == transposed);
      REQUIRE(rearrange<"batch query key -> query batch key">(x).to_vector() == swapped);
    }
  }
}

TEST_CASE("inverse_rearrange undoes a pattern") {
  constexpr Name pattern("seq (heads head_dim) -> (heads seq) head_dim");
  const auto x = counting(Seq{3}, Model{4});
  const auto y = rearrange<pattern>(x, Heads{2});
  CHECK(is<Tensor<float, Seq, Merged<Heads, HeadDim>>>(inverse_rearrange<pattern>(y)));
  CHECK(inverse_rearrange<pattern>(y).to_vector() == x.to_vector());
  CHECK(inverse_rearrange<pattern>(rename<"(heads seq) -> key">(y), Heads{2}).to_vector() == x.to_vector());

  const Tensor<float, Seq, Model> narrower = inverse_rearrange<pattern>(slice<HeadDim>(y, 0, 1), x);
  CHECK(narrower.to_vector() == Floats{0, 2, 4, 6, 8, 10});
  CHECK_THROWS_AS(inverse_rearrange<pattern>(y, Tensor<float, Seq, Axis<"model", 6>>(Seq{1}, {})), ShapeError);
}

TEST_CASE("writing is explicit, and goes through views") {
  auto x = counting(Batch{2}, Seq{3});
  const auto before = x.clone();
  view<"batch seq -> seq batch">(x).at<Seq>(0).fill(9);
  slice<Seq>(x, 1, 3).assign(Tensor<int, Batch>::from({7, 8}, Batch{2}));
  CHECK(x.to_vector() == Floats{9, 7, 7, 9, 8, 8});
  CHECK(before.to_vector() == Floats{0, 1, 2, 3, 4, 5});

  CHECK_THAT(fault([&] { view<"batch seq -> (seq batch)">(x); }), ContainsSubstring("without a copy"));
  CHECK_THAT(fault<Error>([&] { repeat<"batch seq -> batch seq 2">(x).fill(0); }), ContainsSubstring("repeats"));
  CHECK_THROWS_AS(x.assign(counting(Seq{4})), ShapeError);
  static_assert(!std::is_assignable_v<decltype(x.at<Seq>(0)), Tensor<float, Batch>>);
}

TEST_CASE("assign copes with a source that overlaps") {
  auto x = counting(Query{2}, Key{2});
  x.assign(rename<"query key -> key query">(x));
  CHECK(x.to_vector() == Floats{0, 2, 1, 3});

  Floats buffer{1, 2, 3, 4};
  using Row = Tensor<float, Seq>;
  Row::borrow(std::span(buffer).last(3), Seq{3}).assign(Row::borrow(std::span(buffer).first(3), Seq{3}));
  CHECK(buffer == Floats{1, 1, 2, 3});
}

TEST_CASE("views of read-only data stay read-only") {
  using Frozen = Tensor<const float, Seq>;
  static_assert(!std::is_constructible_v<Tensor<float, Seq>, Frozen>);
  const Floats buffer{1, 2, 3};
  const Frozen x = Frozen::borrow(buffer, Seq{3});
  CHECK(is<Frozen>(slice<Seq>(x, 0, 1)));
  CHECK(is<Frozen>(rearrange<"seq -> seq">(x)));
  CHECK(is<Frozen>(split<Seq>(x, 1, 2)[1]));
  CHECK(is<Frozen>(std::get<0>(unpack<"*">(x, std::make_tuple(std::tuple(Seq{3}))))));
  CHECK(is<Tensor<const float>>(unbind<Seq>(x)[0]));
  CHECK(is<Tensor<float, Seq>>(x.clone()));
  CHECK_FALSE(shares_storage(einsum<"seq -> seq">(x), x));
  CHECK_FALSE(shares_storage(reduce<"seq -> seq", Max>(x), x));
  CHECK_FALSE(shares_storage(concatenate<Seq>(x), x));
}

TEST_CASE("xtensor goes in and out") {
  using Matrix = Tensor<float, Batch, Seq>;
  xt::xtensor<float, 2> outside{{1, 2, 3}, {4, 5, 6}};
  const auto copy = Matrix::from(outside * 2);
  auto borrowed = Matrix::borrow(outside);
  borrowed.at<Batch, Seq>(1, 0).fill(0);
  CHECK(outside(1, 0) == 0);
  CHECK(copy.to_vector() == Floats{2, 4, 6, 8, 10, 12});

  xt::xtensor<float, 2, xt::layout_type::column_major> by_columns = outside;
  CHECK(Matrix::borrow(by_columns).to_vector() == Floats{1, 2, 3, 0, 5, 6});
  auto part = xt::strided_view(outside, {xt::range(1, 2), xt::range(0, 3, 2)});
  CHECK(Matrix::borrow(part).to_vector() == Floats{0, 6});
  borrowed.mutable_xt()(0, 1) = 7;
  CHECK(outside(0, 1) == 7);

  CHECK_THROWS_AS((Tensor<float, Batch>::from(outside)), ShapeError);
  CHECK_THROWS_AS((Tensor<float, Batch, Four>::borrow(outside)), ShapeError);
}

template <class Buffer>
concept Borrowable = requires { Tensor<const float, Seq>::borrow(std::declval<Buffer>(), Seq{1}); };
static_assert(Borrowable<Floats&> && Borrowable<std::span<float>> && !Borrowable<Floats>);

TEST_CASE("a view keeps a temporary alive") {
  const auto row = rearrange<"batch seq -> seq batch">(counting(Batch{2}, Seq{3})).at<Seq>(2);
  const auto outside = rearrange<"batch seq -> seq batch">(counting(Batch{2}, Seq{3})).xt();
  const auto would_reuse_the_memory = Tensor<float, Seq>::full(-1, Seq{6});
  CHECK(row.to_vector() == Floats{2, 5});
  CHECK(outside == xt::xtensor<float, 2>{{0, 3}, {1, 4}, {2, 5}});
}

TEST_CASE("at, slice, split, unbind and diagonal give views, and check positions") {
  const auto x = counting(Query{3}, Key{3});
  CHECK(at<Key>(x, 1).to_vector() == Floats{1, 4, 7});
  CHECK(slice<Key>(x, 3, 3).size() == 0);
  const auto [first, rest] = split<Key>(x, 1, 2);
  CHECK(first.to_vector() == Floats{0, 3, 6});
  CHECK(rest.to_vector() == Floats{1, 2, 4, 5, 7, 8});
  CHECK(split<Query>(x, std::vector<std::size_t>{2, 0, 1})[2].to_vector() == Floats{6, 7, 8});
  const auto [a, b, c] = unbind<Axis<"query", 3>>(x);
  CHECK(b.to_vector() == Floats{3, 4, 5});
  CHECK(unbind<Key>(x).size() == 3);
  CHECK(is<Tensor<float, Key>>(diagonal<Key, Query>(x)));
  CHECK(diagonal<Key, Query>(x).to_vector() == Floats{0, 4, 8});
  CHECK((shares_storage(rest, x) && shares_storage(c, x)));

  CHECK(fault([&] { x.at<Key>(3); }) == "at: axis 'key' has size 3, and so no position 3");
  CHECK(fault([&] { x.at<Key>(-1); }) == "at: axis 'key' has size 3, and so no position -1");
  CHECK(fault([&] { x.at<Key>(std::numeric_limits<Index>::max()); }) ==
        "at: axis 'key' has size 3, and so no position 9223372036854775807");
  CHECK(fault([&] { slice<Key>(x, 2, 1); }) == "slice: axis 'key' has size 3, and so no range from 2 to 1");
  CHECK(fault([&] { split<Key>(x, 1, 1); }) == "split: axis 'key' has size 3, not 1 + 1");
  CHECK(fault([&] { split<Key>(x, 4, -1); }) == "split: axis 'key' has size 3, not 4 + -1");
  CHECK_THROWS_AS((unbind<Axis<"key", 2>>(x)), ShapeError);
  CHECK_THROWS_AS((diagonal<Query, Key>(slice<Key>(x, 0, 2))), ShapeError);
}

auto last_step(const HasAxes<Seq> auto& x) { return at<Seq>(x, x.template size<Seq>() - 1); }

TEST_CASE("HasAxes admits any tensor with the axis") {
  CHECK(last_step(counting(Seq{3})).item() == 2);
  CHECK(last_step(counting(Seq{3}, Batch{2})).to_vector() == Floats{4, 5});
  static_assert(HasAxes<Tensor<int, Batch, Merged<Heads, Four>>, HeadDim, Batch>);
  static_assert(!HasAxes<Tensor<float, Batch>, Seq> && !HasAxes<float, Seq>);
  static_assert(!HasAxes<Tensor<float, Four>, Axis<"head_dim", 5>>);
}

TEST_CASE("printing shows names, sizes and elements") {
  const auto text = [](const auto& x) { return (std::ostringstream() << std::setprecision(3) << x).str(); };
  CHECK(text(counting(Batch{2}, Merged(Heads{1}, Seq{2})) / 3) ==
        "Tensor<float, batch=2, (heads=1 seq=2)>\n[[    0, 0.333],\n [0.667,     1]]");
  CHECK(text(counting<std::int8_t>(Batch{2}, Unit{}, Seq{1})) == "Tensor<int8, batch=2, 1, seq=1>\n[[[0]],\n\n [[1]]]");
  CHECK(text(Tensor<bool>()) == "Tensor<bool> false");
  CHECK(text(Tensor<double, Seq>(Seq{0})) == "Tensor<double, seq=0>\n[]");
  CHECK(text(arange(Seq{2000})) == "Tensor<int64, seq=2000>\n[   0,    1,    2, ..., 1997, 1998, 1999]");
}

TEST_CASE("random tensors follow their seed and their distribution") {
  const Seq many{20000};
  Generator generator(1);
  Generator twin = generator;
  const auto u = generator.uniform(many);
  CHECK(u.to_vector() == twin.uniform(many).to_vector());
  CHECK(u.to_vector() != twin.uniform(many).to_vector());
  CHECK(u.to_vector() != Generator(2).uniform(many).to_vector());
  // The margins are about four standard errors.
  CHECK(all(u >= 0 && u < 1).item());
  CHECK(mean(u).item() == Approx(0.5).margin(0.008));
  const auto n = generator.normal<double>(many);
  CHECK(mean(n).item() == Approx(0).margin(0.03));
  CHECK(mean(n * n).item() == Approx(1).margin(0.04));
  CHECK(mean(cast<double>(abs(n) > 1.96)).item() == Approx(0.05).margin(0.006));
  const auto dice = generator.integers<int>(-1, 2, many);
  for (const int face : {-1, 0, 1}) CHECK(sum(dice == face).item() == Approx(6667).margin(270));
  CHECK((min(dice).item() == -1 && max(dice).item() == 1));
  CHECK_THROWS_AS(generator.integers(3, 3, many), Error);
}

}  // namespace
}  // namespace heed::test
