// The kernels behind the operations on tensors of float, in the headers and for each instruction set, against the same
// operations in double, which are plain loops over the C library.
#include <functional>

#include <heed/runtime.hpp>

#include "close.hpp"
#include "device/cpu/machine.hpp"
#include "gradient_check.hpp"
#include "tensor/common.hpp"

namespace heed::test {
namespace {

using Line = Tensor<float, Seq>;
using Grid = Tensor<float, Batch, Seq>;
constexpr float infinity = std::numeric_limits<float>::infinity();

void for_each_set(const std::function<void()>& check) {
  for (const KernelSet& set : kernel_sets()) {
    INFO(set.name);
    const detail::DeviceScope scope(&set.device);
    check();
  }
}

/// The largest error in units in the last place. NaN, infinities and the signs of zeros must match.
double ulps(const Floats& got, const std::vector<double>& exact) {
  double worst = 0;
  for (std::size_t i = 0; i < got.size(); ++i) {
    const auto rounded = static_cast<float>(exact[i]);
    if (std::isnan(got[i]) && std::isnan(rounded)) continue;
    if (std::signbit(got[i]) != std::signbit(rounded)) return HUGE_VAL;
    if (got[i] == rounded) continue;
    const double error = std::abs(got[i] - exact[i]) / std::ldexp(1.0, std::clamp(std::ilogb(rounded), -126, 127) - 23);
    worst = std::isnan(error) ? HUGE_VAL : std::max(worst, error);
  }
  return worst;
}

Floats special_values() {
  Floats values{NAN};
  for (const float x :
       {0.0F,        1e-42F, 1e-30F, 0.49999997F, 0.5F, 1.0F,       1.5F,       2.0F,  2.5F,    3.0F,
        3.14159274F, 88.7F,  88.8F,  103.0F,      1e5F, 8388607.5F, 8388609.0F, 1e30F, 3.4e38F, infinity}) {
    values.insert(values.end(), {x, -x});
  }
  return values;
}

Line awkward_values() {
  Floats values = special_values();
  for (const float x : noise(1500, 1, 12)) values.push_back(x);
  for (std::uint32_t i = 0; i < 1500; ++i) values.push_back(std::bit_cast<float>(i * 2'863'311));
  return Line::from(values, Seq(values.size()));
}

template <class Function, class... X>
void check_ulps(const char* name, double most, const Function& function, const X&... x) {
  INFO(name);
  const std::vector<double> exact = cast<double>(function(cast<double>(x)...)).to_vector();
  for_each_set([&] { CHECK(ulps(cast<float>(function(x...)).to_vector(), exact) <= most); });
}

TEST_CASE("functions of one float keep to their errors, and to IEEE 754 at the edges") {
  const Line values = awkward_values();
  check_ulps(
      "exp", 1.5, [](auto x) { return exp(x); }, values);
  check_ulps(
      "expm1", 2, [](auto x) { return expm1(x); }, values);
  check_ulps(
      "log", 1, [](auto x) { return log(x); }, values);
  check_ulps(
      "log1p", 2, [](auto x) { return log1p(x); }, values);
  check_ulps(
      "sin, cos", 2.5, [](auto x) { return stack<Key>(sin(x), cos(x)); }, values);
  check_ulps(
      "tanh", 3, [](auto x) { return tanh(x); }, values);
  check_ulps(
      "sigmoid", 3, [](auto x) { return sigmoid(x); }, where(values < -87 && values > -104, -200, values));
  check_ulps(
      "erf", 1.5, [](auto x) { return erf(x); }, values);
  check_ulps(
      "exact", 0, [](auto x) { return stack<Key>(sqrt(x), floor(x), ceil(x), round(x), abs(x), relu(x), -x); }, values);
  check_ulps(
      "tests", 0, [](auto x) { return stack<Key>(isnan(x), isfinite(x)); }, values);
}

TEST_CASE("functions of two floats do so for every pair of special values") {
  const Line values = Line::from(special_values(), Seq(special_values().size()));
  const Grid b = repeat<"seq -> batch seq">(values, Batch{values.size()});
  const auto a = rename<Seq, Batch>(values);
  check_ulps(
      "pow", 1.5, [](auto x, auto y) { return pow(x, y); }, a, b);
  check_ulps(
      "pow", 1.5, [](auto x) { return stack<Key>(pow(1.41F, x), pow(x, -3), pow(x, 2)); }, awkward_values());
  check_ulps(
      "arithmetic", 0,
      [](auto x, auto y) {
        return stack<Key>(x + y, x - y, x * y, x / y, maximum(x, y), minimum(x, y), where(y > 1, x, y));
      },
      a, b);
  check_ulps(
      "comparisons", 0, [](auto x, auto y) { return stack<Key>(x == y, x != y, x<y, x <= y, x> y, x >= y); }, a, b);
}

/// Every kind of kernel, forwards and backwards.
template <class T>
std::vector<T> everything(const Tensor<T, Batch, Seq>& input) {
  const Var x(input);
  const auto row = at<Batch>(x, 0);
  const auto y = tanh(x * row) + softmax<Seq>(x) * x + log_softmax<Batch>(x) * mean<Seq>(x) +
                 softmax<Batch>(x) * max<Batch>(x) + log_softmax<Seq>(x) * min<Seq>(x);
  const auto all = y / 8 + prod<Seq>(x / 64 + 1) + mean<Batch>(x);
  all.backward(input);
  return stack<Key>(all.value(), x.grad() / std::sqrt(x.size()),
                    input + cast<T>(argmax<Seq>(input)) + cast<T>(argmin<Batch>(input)))
      .to_vector();
}

TEST_CASE("kernels take any size and any order in memory") {
  for (const auto& [rows, columns] : {std::pair{1, 1}, {3, 5}, {2, 16}, {7, 37}, {21, 131}}) {
    const Grid wide = Generator(1).normal(Batch{rows}, Seq{2 * columns});
    const Grid turned = rearrange<"seq batch -> batch seq">(Generator(2).normal(Seq{columns}, Batch{rows}));
    for (const Grid& x : {wide, turned, slice<Seq>(wide, 1, columns + 1), slice<Seq>(wide, 0, 2 * columns, 2)}) {
      CAPTURE(rows, columns, x.strides());
      const std::vector<double> exact = everything(cast<double>(x));
      for_each_set([&] { CHECK(gap(everything(x), exact) < 1e-5); });
    }
  }
}

TEST_CASE("the derivatives of the kernels are those of the plain loops") {
  const auto gradient = []<class T>(const Tensor<T, Seq>& input) {
    const Var x(input);
    const auto p = abs(x) + 0.5;
    sum(exp(x) + log(p) + sqrt(p) + sin(x) + 2 * cos(x) + sigmoid(-x) + relu(x) + log1p(p) + expm1(x) + erf(x) +
        floor(x) + ceil(x) + round(x) + x / p + pow(p, x) + pow(x, 2) + maximum(x, x * x) + minimum(x, x * x / 2))
        .backward();
    return x.grad().to_vector();
  };
  const Line x = Line::from(noise(99, 1, 2), Seq{99});
  for_each_set([&] { CHECK(gap(gradient(x), gradient(cast<double>(x))) < 1e-5); });
}

TEST_CASE("a NaN anywhere in a row reaches its reductions, and minus infinity gets no weight") {
  const auto diagonal = outer(arange(Batch{75}), arange(Seq{75}), std::equal_to());
  const Grid x = Generator(1).normal(Batch{75}, Seq{75}), spoiled = where(diagonal, NAN, x);
  for_each_set([&] {
    CHECK(all(isnan(max<Seq>(spoiled)) && isnan(min<Seq>(spoiled)) && isnan(sum<Seq>(spoiled))).item());
    CHECK(all(isnan(max<Batch>(spoiled)) && isnan(min<Batch>(spoiled))).item());
    CHECK(all(isnan(softmax<Seq>(spoiled)) && isnan(log_softmax<Batch>(spoiled))).item());
    CHECK(all(argmax<Seq>(spoiled) == arange(Batch{75})).item());
    CHECK(all(softmax<Seq>(where(diagonal, x, -infinity)) == diagonal).item());
    CHECK(all(softmax<Batch>(where(diagonal, x, -infinity)) == diagonal).item());
  });
}

TEST_CASE("threads change no byte of a large operation") {
  const Grid x = Generator(1).uniform(Batch{301}, Seq{467});
  const auto with_threads = [&](int threads) {
    const Runtime runtime({.threads = threads});
    return everything(x);
  };
  const Floats alone = with_threads(1);
  CHECK((with_threads(3) == alone));
  CHECK(gap(alone, everything(cast<double>(x))) < 1e-5);
}

}  // namespace
}  // namespace heed::test
