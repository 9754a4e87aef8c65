// Sorting, shifting, scattering and statistics, against PyTorch and at their edges.
#include <map>

#include <heed/nn/ein_mix.hpp>
#include <heed/nn/parameters.hpp>

#include "close.hpp"
#include "tensor/common.hpp"

namespace heed::test {
namespace {

const std::map<std::string, std::vector<double>> pytorch{
#include "tensor/pytorch_values.inc"
};

template <class... Axes>
Tensor<float, Axes...> sample(Axes... axes) {
  return map(counting<int>(axes...), [](int i) { return static_cast<float>(i * 7 % 11 - 5); });
}

bool agrees(const std::string& name, const auto& x) { return gap(x.to_vector(), pytorch.at(name)) < 1e-6; }

using X = Tensor<float, Batch, Seq, Model>;
using Window = Axis<"window">;

TEST_CASE("operations along an axis equal PyTorch's, however the input lies") {
  X x = sample(Batch{2}, Seq{5}, Model{3});
  if (GENERATE(false, true)) {
    x = rearrange<"model batch seq -> batch seq model">(rearrange<"batch seq model -> model batch seq">(x).clone());
  }
  const auto flat = Tensor<float, Seq>::from(x.to_vector(), Seq{30});
  CHECK(agrees("sort", sort<Seq>(x)));
  CHECK(agrees("argsort", argsort<Seq>(x)));
  CHECK(agrees("argsort descending", argsort<Seq>(flat, SortOrder::descending)));
  const auto [values, places] = top_k<Seq>(x, 2);
  CHECK(agrees("top_k", values));
  CHECK(agrees("top_k positions", places));
  CHECK(agrees("top_k least", top_k<Seq>(flat, 4, SortOrder::ascending).values));
  CHECK(agrees("cumsum", cumsum<Seq>(x)));
  CHECK(agrees("cumsum last", cumsum<Model>(x)));
  CHECK(agrees("pad", pad<Seq>(x, 1, 2, 9)));
  CHECK(agrees("flip", flip<Model, Batch>(x)));
  CHECK(agrees("roll", roll<Seq>(x, -7)));
  CHECK(agrees("step", slice<Seq>(x, 1, 5, 3)));
  CHECK(agrees("windows", sliding_windows<Seq>(x, Window{2}, 2)));
  CHECK(is<Tensor<const float, Batch, Seq, Window, Model>>(sliding_windows<Seq>(x, Window{2})));
  CHECK(agrees("variance", variance<Batch, Model>(x)));
  CHECK(agrees("sample variance", variance(x, 1)));
  CHECK(agrees("log_sum_exp", log_sum_exp<Seq>(x * 300)));
  CHECK(agrees("log_sum_exp of all", log_sum_exp(x)));

  const auto positions = Tensor<int, Batch, Key>::from({4, 0, 4, 1, 1, 3}, Batch{2}, Key{3});
  CHECK(agrees("scatter_add", scatter_add<Seq>(x, positions, sample(Key{3}, Batch{2}))));
  CHECK(agrees("one_hot", one_hot(positions, Vocab{5})));
}

TEST_CASE("masks, outer operations, chains and convolutions equal PyTorch's") {
  CHECK(agrees("causal_mask", causal_mask(Query{2}, Key{4})));
  CHECK(agrees("outer", outer(sample(Batch{2}, Seq{5}), sample(Key{3}, Batch{2}), std::minus())));
  CHECK(agrees("chain", einsum<"batch seq, seq key, key model, model heads -> batch heads">(
                            sample(Batch{2}, Seq{5}), sample(Seq{5}, Key{4}), sample(Key{4}, Model{6}),
                            sample(Model{6}, Heads{1}))));

  using Row = Axis<"row">;
  using Column = Axis<"column">;
  using Dy = Axis<"dy", 3>;
  using Dx = Axis<"dx", 2>;
  const auto image = pad<Row>(sample(Batch{2}, Model{2}, Row{5}, Column{6}), 1, 1);
  const auto windows = sliding_windows<Column>(sliding_windows<Row>(image, Dy{}, 2), Dx{}, 1, 2);
  CHECK(agrees("convolution", einsum<"batch model row dy column dx, hidden model dy dx -> batch hidden row column">(
                                  windows, sample(Hidden{3}, Model{2}, Dy{}, Dx{}))));
}

TEST_CASE("EinMix equals einops's, and starts within its bounds") {
  using P = Axis<"p">;
  using D = Axis<"d">;
  nn::Parameters parameters;
  const nn::EinMix<"batch seq=(step p) model -> batch step (heads d)", "d p model heads", "heads"> mix(
      parameters / "mix", Model{3}, Heads{2}, P{2}, D{2});
  const float largest = max(abs(mix.weight())).item();
  CHECK((largest <= std::sqrt(3.0F / 6) && largest > 0.8F * std::sqrt(3.0F / 6)));
  mix.weight().value().assign(sample(D{2}, P{2}, Model{3}, Heads{2}));
  parameters.at("mix.bias").value().assign(sample(Axis<"element">{2}));
  CHECK(agrees("EinMix", mix(sample(Batch{2}, Seq{4}, Model{3})).value()));
}

TEST_CASE("NaN, infinities and empty axes") {
  const auto x = Tensor<float, Seq>::from({1, NAN, -HUGE_VALF, HUGE_VALF, 1}, Seq{5});
  CHECK(argsort<Seq>(x).to_vector() == Indices{2, 0, 4, 3, 1});
  CHECK(top_k<Seq>(x, 3).positions.to_vector() == Indices{1, 3, 0});
  CHECK(log_sum_exp(slice<Seq>(x, 2, 3)).item() == -HUGE_VALF);
  CHECK(log_sum_exp(slice<Seq>(x, 2, 5)).item() == HUGE_VALF);
  CHECK(std::isnan(log_sum_exp(x).item()));
  CHECK(variance(Tensor<float, Seq>::from({1e6F, 1e6F + 2}, Seq{2})).item() == 1);
  CHECK(cumsum<Seq>(x > 0).to_vector() == Indices{1, 1, 1, 2, 3});

  const Tensor<float, Seq> none;
  CHECK(log_sum_exp(none).item() == -HUGE_VALF);
  CHECK(concatenate<Seq>(flip<Seq>(none), roll<Seq>(none, 1), cumsum<Seq>(none), sort<Seq>(none)).size() == 0);

  CHECK(fault([&] { top_k<Seq>(x, 6); }) == "top_k: axis 'seq' has size 5, and so no range from 0 to 6");
  CHECK(fault([&] { slice<Seq>(x, 0, 5, 0); }) == "slice: axis 'seq' needs a step of at least 1, not 0");
  CHECK(fault([&] { pad<Seq>(x, -1, 0); }) == "pad: axis 'seq' needs a padding of at least 0, not -1");
  CHECK(fault([&] { sliding_windows<Seq>(x, Window{3}, 1, 3); }) ==
        "sliding_windows: axis 'seq' has size 5, in which no window fits");
  CHECK(fault([&] { scatter_add<Seq>(x, arange(Key{6}), 1); }) ==
        "scatter_add: axis 'seq' has size 5, and so no position 5");
  CHECK(fault([&] { scatter_add<Seq>(x, arange(Key{2}), arange(Key{3})); }) ==
        "scatter_add: axis 'key' has size 2 in one place and 3 in another");
  CHECK(fault([&] { one_hot(arange(Key{6}), Seq{5}); }) == "one_hot: axis 'seq' has size 5, and so no position 5");
}

TEST_CASE("categorical draws each position as often as its softmax says") {
  const auto chances = Tensor<float, Vocab>::from({0, 0.1, 0.6, 0, 0.3, 0}, Vocab{6});
  const auto logits = repeat<"vocab -> vocab batch">(log(chances) + 500, Batch{4000});
  const auto draws = Generator(1).categorical<Vocab>(logits);
  const Floats shares = mean<Batch>(one_hot(draws, Vocab{6})).to_vector();
  CHECK(gap(shares, chances.to_vector()) < 0.025);
  CHECK(shares[0] + shares[3] + shares[5] == 0);
  CHECK(Generator(1).categorical<Vocab>(logits).to_vector() == draws.to_vector());
  CHECK_THAT(fault<Error>([&] { Generator(1).categorical<Vocab>(log(chances * 0)); }),
             ContainsSubstring("no probabilities"));
}

TEST_CASE("einsum contracts in the order with the fewest multiplications") {
  using Pairs = std::vector<std::pair<std::size_t, std::size_t>>;
  // The chain of Cormen et al., whose best order is (A1 (A2 A3)) ((A4 A5) A6).
  Pairs order;
  for (const auto step : detail::contraction_order<6>({3, 6, 12, 24, 48, 96}, 65, {30, 35, 15, 5, 10, 20, 25})) {
    order.emplace_back(step.first, step.second);
  }
  CHECK(order == Pairs{{1, 2}, {0, 1}, {3, 4}, {3, 5}, {0, 3}});

  // From left to right, this would need a matrix of 40 terabytes.
  const auto ones = Tensor<float, Seq>::full(1, Seq{3'200'000});
  const auto other = rename<Seq, Key>(ones);
  CHECK(einsum<"seq, key, key, seq ->">(ones, other, other, ones).item() == 3.2e6F * 3.2e6F);
}

TEST_CASE("unpack infers one size") {
  const auto x = counting(Batch{1}, Seq{7});
  const auto [first, grid] = unpack<"batch *">(x, std::tuple{std::tuple{}, std::tuple{infer<Key>, Heads{2}}});
  CHECK(is<Tensor<float, Batch, Key, Heads>>(grid));
  CHECK(grid.to_vector() == Floats{1, 2, 3, 4, 5, 6});
  CHECK(fault([&] {
          unpack<"batch *">(x, std::tuple{std::tuple{}, std::tuple{infer<Key>, Heads{4}}});
        }) == "unpack: axis 'seq' has size 7, not 1 + 4");
}

TEST_CASE("a group may name the axis that it splits") {
  constexpr Name split("batch model=(heads d) -> heads batch d");
  const auto x = counting(Batch{2}, Model{4});
  const auto y = rearrange<split>(x, Heads{2});
  CHECK(y.to_vector() == Floats{0, 1, 4, 5, 2, 3, 6, 7});
  CHECK(is<Tensor<float, Batch, Model>>(inverse_rearrange<split>(y, x)));
  CHECK(inverse_rearrange<split>(y).to_vector() == x.to_vector());
}

TEST_CASE("a tensor is empty by default, and usable after a move") {
  std::vector<Tensor<float, Batch, Axis<"xy", 2>>> list(2);
  CHECK(list[0].shape() == std::array<Index, 2>{0, 2});
  CHECK(sum(Var<float, Seq>()).item() == 0);

  auto x = counting(Seq{3});
  auto moved = std::move(x);
  CHECK(sum(x).item() == 3);  // NOLINT(bugprone-use-after-move)
  x = std::move(moved);
  CHECK(sum(moved).item() == 3);  // NOLINT(bugprone-use-after-move)
}

TEST_CASE("a cast to an integer refuses what does not fit") {
  const auto one = [](double value) { return Tensor<double>::full(value); };
  CHECK(cast<int>(one(-2147483648.9)).item() == std::numeric_limits<int>::min());
  CHECK(cast<std::uint8_t>(one(255.9)).item() == 255);
  CHECK(cast<std::uint8_t>(one(-0.9)).item() == 0);
  CHECK(cast<Index>(one(-0x1p63)).item() == std::numeric_limits<Index>::min());
  for (const double value : {double{NAN}, HUGE_VAL, 2147483648.0, -2147483649.0}) {
    CHECK_THAT(fault<Error>([&] { cast<int>(one(value)); }), ContainsSubstring("does not fit"));
  }
  CHECK_THROWS_AS(cast<Index>(one(0x1p63)), Error);
  CHECK_THROWS_AS(Tensor<int>().assign(one(NAN)), Error);
}

}  // namespace
}  // namespace heed::test
