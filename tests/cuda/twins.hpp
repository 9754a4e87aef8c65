// Compares the GPU with the portable kernels.
#pragma once

#include <cstring>

#include <heed/runtime.hpp>

#include "close.hpp"
#include "device/computations.hpp"

namespace heed::test {

/// The GPU must be close to the portable kernels, and give the same bytes again although its threads run in another
/// order.
inline void check_twins(double tolerance, const std::function<void(Results&)>& compute,
                        MatmulPrecision precision = MatmulPrecision::float32) {
  Results expected, first, second;
  compute(expected);
  const Runtime runtime({.threads = 1, .matmul_precision = precision, .device = "cuda"});
  compute(first);
  compute(second);
  REQUIRE_FALSE(expected.values.empty());
  REQUIRE(first.values.size() == expected.values.size());
  CHECK(std::memcmp(first.values.data(), second.values.data(), first.values.size() * sizeof(double)) == 0);
  for (std::size_t i = 0; i < first.values.size(); ++i) {
    if (std::isnan(first.values[i]) && std::isnan(expected.values[i])) first.values[i] = expected.values[i] = 0;
  }
  CHECK(gap(first.values, expected.values) <= tolerance);
}

/// Elements on the device in use, as an operand for a job.
template <class T>
struct List : Tensor<T, Seq> {
  List(const std::vector<T>& values) : Tensor<T, Seq>(Tensor<T, Seq>::from(values, Seq(values.size()))) {}
  T* address() const { return detail::raw(static_cast<const Tensor<T, Seq>&>(*this)).address(); }
};

inline List<float> random_list(Index count, std::uint64_t seed, double size = 1) { return noise(count, seed, size); }

}  // namespace heed::test
