#include "device/cpu/narrow_rows.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include <heed/backend/buffer_pool.hpp>
#include <heed/backend/float16.hpp>
#include <heed/backend/portable/gemm.hpp>

namespace heed {
namespace {

/// Calls `work(row)` for each row below `count`.
template <class Work>
void for_rows_in_shares(Index count, const Work& work) {
  constexpr Index share = 64;
  detail::parallel_for((count + share - 1) / share, [&](Index i) {
    for (Index row = i * share; row < std::min(count, (i + 1) * share); ++row) work(row);
  });
}

template <class Element>
class NarrowRows final : public detail::HostMatrix {
  static constexpr bool is_scaled = std::is_same_v<Element, std::int8_t>;
  /// So many bytes share a scale. A loop of this fixed length also compiles to vector code.
  static constexpr Index block = 32;

 public:
  NarrowRows(const float* weight, Index out, Index in)
      : HostMatrix(out, in), blocks_((in + block - 1) / block), elements_(out * blocks_ * block) {
    for (Index at = 0; at < out * blocks_; ++at) {
      const Index first = at % blocks_ * block;
      const std::span values(weight + at / blocks_ * in + first, std::min(block, in - first));
      if constexpr (is_scaled) {
        const auto [least, most] = std::ranges::minmax(values);
        const float scale = scales_.emplace_back(std::max({-least, most, 1e-30F}) / 127);
        std::ranges::transform(values, &elements_[at * block],
                               [&](float value) { return static_cast<Element>(std::lrint(value / scale)); });
      } else {
        std::ranges::copy(values, &elements_[at * block]);
      }
    }
  }

  void multiply(const detail::Gemm<float>& job, Index first_column) const override {
    const detail::Scratch<float> wide(job.n * inputs);
    for_rows_in_shares(job.n, [&](Index row) { copy_column(first_column + row, wide.data() + row * inputs); });
    detail::Gemm<float> product = job;
    product.b = detail::Matrix<float>{wide.data(), inputs}.transposed();
    launch(product);
  }

  void copy_column(Index column, float* __restrict to) const override {
    const Element* __restrict from = &elements_[column * blocks_ * block];
    const auto widened = [&](Index i, Index first) {
      return is_scaled ? static_cast<float>(from[first + i]) * scales_[column * blocks_ + first / block]
                       : static_cast<float>(from[first + i]);
    };
    const Index whole = inputs / block * block, rest = inputs - whole;
    for (Index first = 0; first < whole; first += block) {
      for (Index i = 0; i < block; ++i) to[first + i] = widened(i, first);
    }
    for (Index i = 0; i < rest; ++i) to[whole + i] = widened(i, whole);
  }

 private:
  Index blocks_;  ///< in a row
  std::vector<Element> elements_;
  std::vector<float> scales_;
};

}  // namespace

std::shared_ptr<const detail::HostMatrix> narrow_rows(const float* weight, Index out, Index in, Precision precision) {
  const std::span all(weight, out * in);
  if (precision == Precision::int8) return std::make_shared<NarrowRows<std::int8_t>>(weight, out, in);
  if (detail::is_exact_in<BFloat16>(all)) return std::make_shared<NarrowRows<BFloat16>>(weight, out, in);
  if (detail::is_exact_in<Float16>(all)) return std::make_shared<NarrowRows<Float16>>(weight, out, in);
  return nullptr;
}

void unpack_in_shares(const detail::Unpack& job) {
  if (job.positions != nullptr) return portable(job);
  for_rows_in_shares(job.count, [&](Index row) {
    detail::HostMatrix::of(job.matrix).copy_column(row, job.y + row * job.matrix->inputs);
  });
}

}  // namespace heed
