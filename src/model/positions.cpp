#include "model/positions.hpp"

namespace heed::model {

Tensor<float, Seq, Model> sinusoids(Index first, Seq count, Model width) {
  const Index sines = (width.size() + 1) / 2;
  const double slower = std::pow(10'000.0, -2.0 / static_cast<double>(width.size()));
  std::vector<float> waves(count.size() * width.size());
  for (Index position = 0; position < count.size(); ++position) {
    auto angle = static_cast<double>(first + position);
    for (Index i = 0; i < sines; ++i, angle *= slower) {
      waves[position * width.size() + i] = static_cast<float>(std::sin(angle));
      if (sines + i < width.size()) waves[position * width.size() + sines + i] = static_cast<float>(std::cos(angle));
    }
  }
  return Tensor<float, Seq, Model>::from(waves, count, width);
}

RelativePositions::RelativePositions(const Scope& scope, const ModelConfig& config, bool looks_ahead)
    : table_(scope, Bucket(config.relative_buckets), Heads(config.heads)),
      buckets_(looks_ahead ? config.relative_buckets / 2 : config.relative_buckets),
      max_distance_(config.relative_max_distance),
      looks_ahead_(looks_ahead) {}

int RelativePositions::bucket(Index ahead) const {
  const int side = looks_ahead_ && ahead > 0 ? buckets_ : 0;
  const Index distance = looks_ahead_ ? std::abs(ahead) : std::max<Index>(-ahead, 0);
  const int near = buckets_ / 2;
  if (distance < near) return side + static_cast<int>(distance);
  // In float, as the models were trained: some distances lie on the edge between two buckets.
  const float depth = std::log(static_cast<float>(distance) / static_cast<float>(near)) /
                      static_cast<float>(std::log(static_cast<double>(max_distance_) / near));
  return side + std::min(buckets_ - 1, near + static_cast<int>(depth * static_cast<float>(buckets_ - near)));
}

Var<float, Heads, Query, Key> RelativePositions::bias(Query queries, Key keys) const {
  const auto ahead =
      repeat<"key -> query key">(arange(keys), queries) - (arange(queries) + (keys.size() - queries.size()));
  const auto buckets = map(ahead, [&](Index distance) { return bucket(distance); });
  return rearrange<"query key heads -> heads query key">(table_(buckets));
}

}  // namespace heed::model
