#include "train/average.hpp"

#include <algorithm>
#include <cmath>

namespace heed {

void update_average(std::span<float> average, std::span<const float> weights, std::int64_t step, std::int64_t horizon,
                    ThreadPool& pool) {
  const double reach = std::min(static_cast<double>(horizon), static_cast<double>(step) / 8);
  const auto stride = std::clamp<std::int64_t>(static_cast<std::int64_t>(reach / 8), 1, 16);
  if (step % stride != 0) return;
  const auto share = static_cast<float>(-std::expm1(-static_cast<double>(stride) / reach));
  pool.run([&](int worker) {
    const std::size_t end = average.size() * (worker + 1) / pool.size();
    for (std::size_t i = average.size() * worker / pool.size(); i < end; ++i) {
      average[i] += share * (weights[i] - average[i]);
    }
  });
}

}  // namespace heed
