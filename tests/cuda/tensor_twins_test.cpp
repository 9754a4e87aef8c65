// The GPU's kernels for tensors against their portable twins, on odd sizes, strides and element types.
#include <map>
#include <thread>

#include <heed/backend/portable/sampling.hpp>

#include "cuda/twins.hpp"
#include "device/devices.hpp"

namespace heed::test {

TEST_CASE("operations, layers and optimizers of the public API run on the GPU", "[twins]") {
  check_twins(2e-4, operations_and_gradients);
  check_twins(2e-3, layers_with_muon);
  check_twins(1e-4, layers_with_sgd);
}

TEST_CASE("every function of elements and its gradient equals its twin", "[twins]") {
  const auto functions = [](auto zero) {
    return [](Results& keep) {
      using T = decltype(zero);
      Generator random(2);
      const Var x(cast<T>(random.normal(Batch(3), Seq(91))));
      const Var y(cast<T>(rearrange<"seq batch -> batch seq">(random.normal(Seq(91), Batch(3)))));
      const auto back = [&](const auto& result) {
        sum(result).backward();
        keep(result, x.grad(), y.grad());
      };
      const auto positive = abs(x) + 1;
      back(exp(x) - log(positive) + sqrt(positive) * sin(y) + cos(x) / positive);
      back(tanh(x) + sigmoid(-y) + relu(x) + log1p(positive) + expm1(y) + erf(x));
      back(floor(x) + 2 * ceil(y) + 4 * round(x) + pow(positive, y) + minimum(x, y) - 2 * maximum(x, y));
      const auto odd = log(x.value()) / floor(y.value());
      keep(x<y, x <= 0, x >= y, floor(x) == floor(y), floor(x) != 0, x> 0 || y > 0, isnan(odd), isfinite(odd),
           maximum(odd, 0), argmax<Seq>(odd), argmin<Seq>(odd), max<Batch>(odd), argsort<Seq>(floor(odd)));
    };
  };
  check_twins(1e-5, functions(0.0F));
  check_twins(1e-12, functions(0.0));
}

TEMPLATE_TEST_CASE("integers keep their arithmetic on the GPU", "[twins]", std::int8_t, std::uint16_t, std::uint32_t,
                   std::int64_t) {
  check_twins(1e-12, [](Results& keep) {
    const auto x = cast<TestType>(Generator(3).integers(-100, 100, Batch(5), Seq(43)));
    const auto y = flip<Seq>(x);
    keep(x + y, x - y, -x, x / where(y == 0, TestType{1}, y), abs(x), maximum(x, y), x < y, sqrt(abs(x)), cast<bool>(x),
         cast<float>(x), sum<Batch>(x), min<Seq>(x), cumsum<Seq>(x), argsort<Seq>(x), argmax<Batch>(x),
         all<Batch>(x > 3), Tensor<TestType, Seq>::full(TestType(-2), Seq(3)),
         cast<TestType>(arange<float>(Seq(9)) * 1.5F));
  });
}

TEST_CASE("long and empty rows are reduced, sorted and scanned as on the host", "[twins]") {
  const Index columns = GENERATE(1, 9, 33, 2049, 20'011);
  CAPTURE(columns);
  check_twins(1e-5, [&](Results& keep) {
    const auto x = Generator(4).normal(Batch(2), Seq(columns));
    const auto ties = round(x * 3);
    keep(sum(x), mean<Seq>(x), max<Seq>(x), min<Batch>(x), prod<Seq>(1 + x / 100), argmax<Seq>(ties), cumsum<Seq>(x),
         softmax<Seq>(x * 30), log_softmax<Seq>(x), argsort<Seq>(ties),
         top_k<Seq>(ties, std::min<Index>(columns, 5)).positions, Generator(5).categorical<Seq>(x));
    const auto none = slice<Seq>(x, 0, 0);
    keep(sum<Seq>(none), exp(none), cumsum<Seq>(none), argsort<Seq>(none),
         einsum<"batch seq, batch seq -> batch">(none, none));
  });
}

TEST_CASE("a scatter adds equal positions in the host's order", "[twins]") {
  check_twins(0, [](Results& keep) {
    Generator random(6);
    const auto table = random.normal(Batch(3), Vocab(7), Model(5));
    const auto by_row = random.integers(0, 7, Batch(3), Seq(70));
    keep(scatter_add<Vocab>(table, by_row, random.normal(Batch(3), Seq(70), Model(5))));
    const Var embedding(random.normal(Vocab(7), Model(37)));
    sum(select<Vocab>(embedding, by_row) * random.normal(Batch(3), Seq(70), Model(37))).backward();
    keep(embedding.grad());
  });
}

TEST_CASE("products equal their twins, whichever way the factors lie", "[twins]") {
  using detail::Matrix;
  for (const auto& size :
       std::vector<std::array<Index, 3>>{{1, 1, 1}, {5, 7, 0}, {1, 9, 4}, {7, 1, 9}, {13, 33, 31}, {40, 70, 130}}) {
    for (int variant = 0; variant < 16; ++variant) {
      const Index m = size[0], n = size[1], k = size[2];
      CAPTURE(m, n, k, variant);
      // Multiples of 1/64 are exact in bfloat16. The GPU gets them a little off, and must round.
      const bool rounds = (variant & 8) != 0;
      const auto factor = [&](Index count, int seed) {
        std::vector<float> values = noise(count, seed);
        for (float& value : values)
          value = std::round(value * 64) / 64 * (rounds && detail::active_device ? 0.999F : 1);
        return List(values);
      };
      const auto compute = [&](Results& keep) {
        const auto a = factor((m + 1) * (k + 1) + 1, 1), b = factor((k + 1) * (n + 1), 2);
        const auto bias = random_list(n, 3), c = random_list(m * (n + 2) + 3, 4);
        launch(detail::Gemm<float>{
            m, n, k, variant & 1 ? Matrix<float>{a.address() + 1, 1, m + 1} : Matrix<float>{a.address() + 1, k + 1},
            variant & 2 ? Matrix<float>{b.address(), 1, k + 1} : Matrix<float>{b.address(), n + 1}, c.address() + 3,
            n + 2, (variant & 4) != 0, variant % 3 != 0 ? bias.address() : nullptr});
        keep(c);
      };
      check_twins(1e-5, compute, rounds ? MatmulPrecision::bfloat16 : MatmulPrecision::float32);
    }
  }
  const auto batched = [](Results& keep) {
    Generator random(7);
    const auto x = random.normal(Batch(3), Seq(5), Heads(2), HeadDim(9));
    const auto y =
        repeat<"heads key head_dim -> batch heads key head_dim">(random.normal(Heads(2), Key(4), HeadDim(9)), Batch(3));
    const auto many = random.normal(Batch(70'001), Model(2));
    keep(einsum<"batch seq heads head_dim, batch heads key head_dim -> batch heads seq key">(x, y),
         einsum<"batch model, batch model -> batch">(many, many));
  };
  check_twins(1e-5, batched);
  check_twins(0.05, batched, MatmulPrecision::bfloat16);
}

TEST_CASE("a frozen matrix holds the same numbers on the GPU as on the CPU", "[twins]") {
  const Precision precision = GENERATE(Precision::float32, Precision::int8);
  std::vector<float> weight = noise(11 * 70, 1);
  for (float& value : weight) value = std::round(value * 100) / 128;
  check_twins(1e-5, [&](Results& keep) {
    const detail::Array<float> matrix{frozen_storage(weight.data(), 11, 70, precision),
                                      detail::row_major(detail::sizes_of(Vocab(11), Model(70)))};
    REQUIRE(packed_format(matrix) != nullptr);
    const auto x = random_list(3 * 70, 2), y = random_list(3 * 11, 3), all = random_list(3 * 11, 3);
    launch(detail::PackedGemm{{3, 11, 70, {x.address(), 70}, {}, y.address(), 11}, packed_format(matrix)});
    launch(detail::ScanLogits<float>{.rows = 3,
                                     .width = 70,
                                     .classes = 11,
                                     .x = x.address(),
                                     .packed = packed_format(matrix),
                                     .all = all.address()});
    const Tensor<float, Vocab, Model> table(detail::Trusted(), matrix);
    keep(y, all, select<Vocab>(table, Tensor<int, Seq>::from({10, 0, 3}, Seq(3))), table);
  });
}

TEST_CASE("sampling draws each class as often as its twin does", "[twins]") {
  struct Cuts {
    Index top_k;
    float top_p, min_p;
  };
  const Cuts cuts = GENERATE(Cuts{0, 1, 0}, Cuts{5, 1, 0}, Cuts{0, 0.6F, 0}, Cuts{0, 1e-9F, 0}, Cuts{0, 1, 0.3F},
                             Cuts{9, 0.9F, 0.2F});
  CAPTURE(cuts.top_k, cuts.top_p, cuts.min_p);
  constexpr Index rows = 100, columns = 41;
  std::vector<float> scores;
  std::vector<double> uniform;
  for (Index row = 0; row < rows; ++row) {
    for (const float score : noise(columns, 1, 3)) scores.push_back(score < -2.5 ? -INFINITY : std::round(score * 2));
    uniform.push_back((static_cast<double>(row) + 0.5) / rows);
  }
  // The two lay the classes out in different orders, so a count may differ by one: by 0.01 here.
  check_twins(0.0101, [&](Results& keep) {
    const List all(scores), chosen_scores(std::vector<float>(rows, 0));
    const List numbers(uniform);
    const List chosen(std::vector<std::int32_t>(rows, 0));
    launch(detail::Sample<float>{rows, columns, all.address(), numbers.address(), 0.8F, cuts.top_k, cuts.top_p,
                                 cuts.min_p, chosen.address(), chosen_scores.address()});
    const Tensor<std::int32_t, Seq>& ids = chosen;
    keep(mean<Seq>(one_hot<float>(ids, Vocab(columns))));
    for (Index row = 0; const float score : chosen_scores.to_vector())
      REQUIRE(score == scores[ids.at<Seq>(row++).item()]);
  });
}

TEST_CASE("a fault on the GPU is thrown by the next wait, with the host's message", "[twins]") {
  const auto x = [] { return counting(Seq(5)); };
  const auto places = [](int place) { return Tensor<int, Batch>::from({1, place}, Batch(2)); };
  const std::vector<std::function<void()>> mistakes{
      [&] { select<Seq>(x(), places(7)).to_vector(); },
      [&] { select<Seq>(counting(Seq(5), Model(0)), places(5)).to_vector(), x().to_vector(); },
      [&] { scatter_add<Seq>(x(), places(-1), counting(Batch(2))).to_vector(); },
      [&] { cast<std::uint8_t>(x() * 70).to_vector(); },
      [&] { (places(1) / places(0)).to_vector(); },
      [&] { (places(std::numeric_limits<int>::min()) / -1).to_vector(); },
      [&] { Generator(1).categorical<Seq>(x() * NAN).item(); }};
  for (const auto& mistake : mistakes) {
    const std::string expected = fault<Error>(mistake);
    REQUIRE(expected != "nothing was thrown");
    const Runtime runtime({.threads = 1, .device = "cuda"});
    CHECK(fault<Error>(mistake) == expected);
    CHECK(sum(x()).item() == 10);
  }
}

TEST_CASE("nothing falls back on the host, and a process has one GPU", "[twins]") {
  const Runtime runtime({.matmul_precision = MatmulPrecision::fastest, .device = "cuda"});
  CHECK(std::string(runtime.device()) == "cuda:0");
  CHECK(runtime.matmul_precision() == MatmulPrecision::bfloat16);
  auto x = counting(Seq(3));
  CHECK_THROWS_WITH(x.data(), ContainsSubstring("on the device 'cuda:0'"));
  CHECK_THROWS_WITH(map(x, [](float value) { return value; }),
                    ContainsSubstring("no kernel for a function of your own"));
  CHECK_THROWS_WITH(cast<long double>(x), ContainsSubstring("no kernel for long double"));
  CHECK_THROWS_WITH(Runtime({.device = "cuda:1"}), ContainsSubstring("uses cuda:0 already"));
  CHECK_THROWS_WITH((Tensor<float, Seq>(Seq(Index{1} << 40))), ContainsSubstring("the GPU is out of memory"));
  std::vector<float> from_another_thread;
  std::thread([&] { from_another_thread = flip<Seq>(x.clone()).to_vector(); }).join();
  CHECK(from_another_thread == Floats{2, 1, 0});
}

}  // namespace heed::test
