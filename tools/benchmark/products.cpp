// Prints, as JSON, one core's multiply-add limit and the speed of heed's matrix products beside OpenBLAS's, in GFLOP/s.
// With --limit, just the limit.
#include <fmt/core.h>

#include <chrono>
#include <functional>
#include <vector>

#include <heed/backend/hash.hpp>
#include <heed/backend/portable/gemm.hpp>

#include "device/cpu/machine.hpp"

namespace {

using namespace heed;
using detail::Gemm;

/// The best of several rounds of about 20 ms.
double gigaflops(double flops, const std::function<void()>& work) {
  const auto calls = static_cast<int>(1.5e9 / flops) + 1;
  double best = 0;
  for (int round = 0; round < 7; ++round) {
    const auto start = std::chrono::steady_clock::now();
    for (int call = 0; call < calls; ++call) work();
    best =
        std::max(best, flops * calls /
                           std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

void compare(const KernelSet& set, Index tokens, Index out, Index in) {
  std::vector<float> x(tokens * in), weight(out * in), y(tokens * out), dx(x.size()), d_weight(weight.size());
  for (std::vector<float>* values : {&x, &weight}) {
    for (std::size_t i = 0; i < values->size(); ++i)
      (*values)[i] = static_cast<float>(detail::random_fraction(values->size(), i) - 0.5);
  }
  const Gemm<float> forward{tokens, out, in, {x.data(), in}, {weight.data(), 1, in}, y.data(), out};
  const auto step = [&] {
    launch(forward);
    launch(Gemm<float>{tokens, in, out, {y.data(), out}, {weight.data(), in}, dx.data(), in});
    launch(Gemm<float>{out, in, tokens, {y.data(), 1, out}, {x.data(), in}, d_weight.data(), in, true});
  };
  const double flops = 2.0 * static_cast<double>(tokens * out * in);
  const double blas_forward = gigaflops(flops, [&] { launch(forward); });
  const double blas_step = gigaflops(3 * flops, step);
  double rounded_step = 0;
  for (const auto& [precision, device] : set.rounding_devices) {
    const detail::DeviceScope rounded(&device);
    rounded_step = gigaflops(3 * flops, step);
  }
  const detail::DeviceScope tuned(&set.device);
  Arena arena;
  const auto packed = [&](Precision precision) {
    return gigaflops(
        flops, [&, matrix = set.pack(weight.data(), out, in, precision, arena)] { matrix->multiply(forward, 0); });
  };
  fmt::print(
      R"({{"shape": "{} x {} x {}", "blas_training": {:.0f}, "training": {:.0f}, "16_bits": {:.0f}, "blas_forward": {:.0f}, "packed": {:.0f}, "int8": {:.0f}}})"
      "\n",
      tokens, out, in, blas_step, gigaflops(3 * flops, step), rounded_step, blas_forward, packed(Precision::float32),
      packed(Precision::int8));
}

}  // namespace

int main(int count, char**) {
  const KernelSet& set = kernel_sets().front();
  if (set.pack == nullptr) {
    fmt::print(stderr, "products: this processor has no tuned kernels\n");
    return 1;
  }
  constexpr Index flops = 1'000'000'000;
  fmt::print("{{\"instruction_set\": \"{}\", \"limit\": {:.1f}}}\n", set.name,
             gigaflops(flops, [&] { set.multiply_add(flops); }));
  if (count > 1) return 0;
  for (const auto [tokens, out, in] : {std::array<Index, 3>{256, 128, 128},
                                       {256, 384, 128},
                                       {256, 10'000, 128},
                                       {256, 2048, 512},
                                       {256, 512, 2048},
                                       {6, 512, 512},
                                       {14, 14, 32}}) {
    compare(set, tokens, out, in);
  }
  return 0;
}
