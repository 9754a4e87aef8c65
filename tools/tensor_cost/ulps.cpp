// The largest error of each function of floats, in units in the last place, against the C library's in double. It tries
// every 127th float, with the headers alone and under a Runtime, which takes denormal numbers for zero.
#include <cstdio>
#include <optional>

#include <heed/runtime.hpp>
#include <heed/tensor.hpp>

namespace {

using namespace heed;
using Seq = axes::Seq;

template <class Function>
void report(const char* name, const Function& function) {
  constexpr Index step = 127, chunk = 1 << 16;
  double worst[2]{};
  for (Index first = 0; first < Index{1} << 32; first += step * chunk) {
    const auto x =
        map(arange(Seq{chunk}), [=](Index i) { return std::bit_cast<float>(std::uint32_t(first + i * step)); });
    const std::vector<double> exact = function(cast<double>(x)).to_vector();
    for (const bool tuned : {false, true}) {
      std::optional<Runtime> runtime;
      if (tuned) runtime.emplace(RuntimeOptions{.threads = 1});
      const auto y = function(x);
      runtime.reset();
      const float *in = x.data(), *out = y.data();
      for (Index i = 0; i < chunk; ++i) {
        const auto rounded = static_cast<float>(exact[i]);
        if (out[i] == rounded && std::isinf(rounded)) continue;
        if (std::isnan(out[i]) && std::isnan(rounded)) continue;
        if (std::abs(rounded) < 0x1p-125F || (tuned && std::fpclassify(in[i]) == FP_SUBNORMAL)) continue;
        const double error = std::abs(out[i] - exact[i]) / std::ldexp(1.0, std::min(std::ilogb(rounded), 127) - 23);
        worst[tuned] = std::isnan(error) ? HUGE_VAL : std::max(worst[tuned], error);
      }
    }
  }
  std::printf("%-12s %.2f with the headers alone, %.2f with %s\n", name, worst[0], worst[1],
              Runtime::instruction_set());
}

}  // namespace

int main() {
  report("exp", [](const auto& x) { return exp(x); });
  report("expm1", [](const auto& x) { return expm1(x); });
  report("log", [](const auto& x) { return log(x); });
  report("log1p", [](const auto& x) { return log1p(x); });
  report("sin", [](const auto& x) { return sin(x); });
  report("cos", [](const auto& x) { return cos(x); });
  report("tanh", [](const auto& x) { return tanh(x); });
  report("sigmoid", [](const auto& x) { return sigmoid(x); });
  report("erf", [](const auto& x) { return erf(x); });
  report("pow(x, -3)", [](const auto& x) { return pow(x, -3); });
  report("pow(1.41, x)", [](const auto& x) { return pow(1.41F, x); });
}
