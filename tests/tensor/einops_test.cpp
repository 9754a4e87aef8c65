// Generated patterns against what einops makes of them.
#include <cmath>
#include <fstream>
#include <iterator>
#include <sstream>

#include <heed/tensor.hpp>

#include "catch.hpp"

namespace heed {
namespace {

enum Arrangement { row_major, column_major, spaced };

/// Element `i` in row-major order is `(37 i + salt) % 101 - 50`, wherever it lies in memory. Gaps hold NaN.
detail::Array<double> arranged(Arrangement arrangement, int salt, const detail::Shape& shape,
                               const detail::Sizes& sizes) {
  detail::Layout layout = detail::row_major(sizes);
  Index stride = arrangement == spaced ? 2 : 1;
  layout.offset = arrangement == spaced ? 3 : 0;
  for (int step = 0; step < shape.rank(); ++step) {
    const int axis = arrangement == column_major ? step : shape.rank() - 1 - step;
    for (int leaf = shape.ends[axis] - 1; leaf >= shape.begin(axis); --leaf) {
      layout[leaf].stride = std::exchange(stride, stride * std::max<Index>(sizes[leaf], 1));
    }
    if (arrangement == spaced) ++stride;
  }
  const auto memory = Tensor<double, Axis<"memory">>::full(std::nan(""), Axis<"memory">(layout.offset + stride));
  detail::Array<double> array{detail::raw(memory).storage, layout};
  for (Index i = 0; i < layout.elements(); ++i) {
    Index offset = 0;
    for (Index dim = layout.rank() - 1, rest = i; dim >= 0; rest /= sizes[dim--]) {
      offset += rest % sizes[dim] * layout[dim].stride;
    }
    array.data()[offset] = static_cast<double>((37 * i + salt) % 101 - 50);
  }
  return array;
}

template <class... Axes>
Tensor<double, Axes...> input(Arrangement arrangement, int salt, Axes... axes) {
  return {detail::Trusted(), arranged(arrangement, salt, detail::shape_of<Axes...>, detail::sizes_of(axes...))};
}

template <class T>
std::vector<T> words(const std::string& text) {
  std::istringstream stream(text);
  return {std::istream_iterator<T>(stream), std::istream_iterator<T>()};
}

/// Reads the elements as `xt()` does, with one stride for each axis, and without the library's own copying.
template <class T>
std::vector<double> elements(const detail::Array<T>& array, const detail::Shape& shape) {
  const detail::Layout layout = detail::merge_factors(array.layout, shape);
  std::vector<double> all(layout.elements());
  for (Index i = 0; i < layout.elements(); ++i) {
    Index offset = 0;
    for (Index dim = layout.rank() - 1, rest = i; dim >= 0; rest /= layout[dim--].size) {
      offset += rest % layout[dim].size * layout[dim].stride;
    }
    all[i] = static_cast<double>(array.data()[offset]);
  }
  return all;
}

void compare(const std::vector<double>& got, const detail::Layout& layout, const detail::Shape& shape,
             const char* sizes, const char* values, unsigned line) {
  INFO("line " << line << " of einops_values.inc");
  CHECK_NOTHROW(detail::expect_static_sizes("result", shape, layout));
  const detail::Sizes got_sizes = detail::merge_factors(layout, shape).sizes();
  CHECK(std::vector<Index>(got_sizes.begin(), got_sizes.end()) == words<Index>(sizes));
  const std::vector<std::string> expected = words<std::string>(values);
  REQUIRE(got.size() == expected.size());
  std::size_t agreeing = 0;
  for (std::size_t i = 0; i < got.size(); ++i) {
    const double value = std::stod(expected[i]);
    agreeing += std::isnan(value) ? std::isnan(got[i]) : std::abs(got[i] - value) <= 1e-10 * (1 + std::abs(value));
  }
  CHECK(agreeing == got.size());
}

template <class X>
void expect(const X& x, const char* sizes, const char* values, unsigned line = __builtin_LINE()) {
  compare(elements(detail::raw(x), X::shape_constant), detail::raw(x).layout, X::shape_constant, sizes, values, line);
}

void expect_same(const detail::Array<double>& a, const detail::Array<double>& b, const detail::Shape& shape) {
  const detail::Sizes sizes = a.sizes(), others = b.sizes();
  CHECK(std::equal(sizes.begin(), sizes.end(), others.begin(), others.end()));
  CHECK(elements(a, shape) == elements(b, shape));
}

template <class X>
void expect_same(const X& a, const X& b) {
  expect_same(detail::raw(a), detail::raw(b), X::shape_constant);
}

template <Name Pattern, class X, class... Sizes>
auto rearrange_and_back(const X& x, Sizes... sizes) {
  auto y = rearrange<Pattern>(x, sizes...);
  expect_same(inverse_rearrange<Pattern>(y, x), x);
  return y;
}

template <Name Pattern, class... X>
auto pack_and_unpack(const X&... x) {
  const auto packed = pack<Pattern>(x...);
  std::apply([&](const auto&... back) { (expect_same(back, x), ...); }, unpack<Pattern>(packed.first, packed.second));
  return packed.first;
}

/// A user's own reduction.
struct Norm {
  template <class T>
  static T identity() {
    return 0;
  }
  double operator()(double total, double x) const { return total + x * x; }
  template <class T>
  static T finish(T total, Index) {
    return std::sqrt(total);
  }
};

#include "einops_values.inc"

// The check that a call makes at compile time is an ordinary function, so here it is fed from a file.
TEST_CASE("damaged patterns are refused just where einops refuses them") {
  const auto shape_named = [](const std::vector<std::string>& names) {
    detail::Shape shape;
    for (const std::string& name : names) shape.add_axis({name});
    return shape;
  };
  std::ifstream file("tensor/einops_verdicts.tsv");
  int count = 0;
  for (std::string line; std::getline(file, line); ++count) {
    std::istringstream fields(line);
    std::string verb, pattern, axes, given, verdict;
    for (std::string* field : {&verb, &pattern, &axes, &given, &verdict}) std::getline(fields, *field, '\t');
    const auto kind = verb == "reduce"   ? detail::Verb::reduce
                      : verb == "repeat" ? detail::Verb::repeat
                                         : detail::Verb::rearrange;
    const bool refused = detail::plan_halves(kind, detail::cut_at_arrow(pattern), shape_named(words<std::string>(axes)),
                                             shape_named(words<std::string>(given)))
                             .fault.found;
    INFO(line);
    CHECK(refused == (verdict == "refused"));
  }
  CHECK(count == 1000);
}

}  // namespace
}  // namespace heed
