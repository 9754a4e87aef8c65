// The time of FixedTensor over that of Eigen's fixed-size types, on synthetic operands that lie in the cache.
#include <Eigen/Core>
#include <chrono>
#include <cstdio>

#include <heed/tensor.hpp>

namespace {

using namespace heed;

/// The least nanoseconds that `operation` takes on a pair of operands.
template <class X>
double nanoseconds(const auto& operation) {
  constexpr int count = 128, rounds = 2000;
  std::vector<X> x(count + 1);
  for (int i = 0; X & each : x)
    std::generate_n(each.data(), each.size(), [&] { return std::sin(static_cast<float>(++i)); });
  std::vector<decltype(operation(x[0], x[1]))> results(count);
  double best = HUGE_VAL;
  for (int turn = 0; turn < 50; ++turn) {
    const auto start = std::chrono::steady_clock::now();
    for (int round = 0; round < rounds; ++round) {
      for (int i = 0; i < count; ++i) results[i] = operation(x[i], x[i + 1]);
      asm volatile("" : : "r"(results.data()) : "memory");
    }
    best = std::min(best, std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count());
  }
  return best / count / rounds;
}

void report(const char* name, double ours, double eigen) {
  std::printf("%-20s heed %5.2f ns, Eigen %5.2f ns: %.2f times its time\n", name, ours, eigen, ours / eigen);
}

}  // namespace

int main() {
  using Matrix = FixedTensor<float, Axis<"row", 4>, Axis<"column", 4>>;
  report("4 x 4 product", nanoseconds<Matrix>([](const Matrix& a, const Matrix& b) {
           return einsum<"row k=column, k=row column -> row column">(a, b);
         }),
         nanoseconds<Eigen::Matrix4f>([](const auto& a, const auto& b) { return (a * b).eval(); }));
  report("norm of a 3-vector", nanoseconds<FixedTensor<float, Axis<"xyz", 3>>>([](const auto& v, const auto&) {
           return sqrt(sum(v * v)).item();
         }),
         nanoseconds<Eigen::Vector3f>([](const auto& v, const auto&) { return v.norm(); }));
}
