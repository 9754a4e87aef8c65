// How a model knows where a token stands.
#pragma once

#include <heed/models/rotary_frequencies.hpp>
#include <heed/nn.hpp>

namespace heed::models {

/// From a value for each position, that of each token: the same, unless the tokens are packed.
template <PlainAxis Along, AnyTensor X>
X by_token(const X& by_position, const nn::Sequences* packed) {
  return packed ? select<Along>(by_position, packed->positions<Along>()) : by_position;
}

/// The constant waves of Vaswani et al., for `count` positions from `first` on: sines, then cosines. With `fairseq`,
/// they are those of `Positions::fairseq`.
template <class T = float, PlainAxis Along>
Tensor<T, Along, axes::Model> sinusoids(Along count, axes::Model width, Index first = 0, bool fairseq = false) {
  const Index sines = (width.size() + 1) / 2;
  const double slower = std::pow(10'000.0, -2.0 / static_cast<double>(width.size() - (fairseq ? 2 : 0)));
  std::vector<T> waves(count.size() * width.size());
  for (Index position = 0; position < count.size(); ++position) {
    auto angle = static_cast<double>(first + position + (fairseq ? 2 : 0));
    for (Index i = 0; i < sines; ++i, angle *= slower) {
      waves[position * width.size() + i] = static_cast<T>(std::sin(angle));
      if (sines + i < width.size()) waves[position * width.size() + sines + i] = static_cast<T>(std::cos(angle));
    }
  }
  return Tensor<T, Along, axes::Model>::from(waves, count, width);
}

/// A model's rotations for `count` positions from `first` on. The angles are rounded to `T`, as they were when a
/// published model was trained: exact ones move ModernBERT's log probabilities by 0.01 at a thousand positions.
template <class T = float>
nn::Rotary<T> rotary_positions(const Config& config, Index count, Index first = 0,
                               const nn::Sequences* packed = nullptr) {
  const std::vector<T> frequencies = rotary_frequencies<T>(config);
  const nn::RotaryPair pairs(frequencies.size());
  const auto positions = by_token<axes::Seq>(arange<T>(axes::Seq(count)) + first, packed);
  const auto angles = repeat<"seq -> seq pair">(positions, pairs) * Tensor<T, nn::RotaryPair>::from(frequencies, pairs);
  return nn::Rotary<T>(cast<double>(angles), config.rotary_scaling.amplitude);
}

/// T5's learned bias on the scores, by the distance from query to key. Near distances have a bucket each, and far ones
/// share buckets that widen logarithmically.
template <class T = float>
class RelativePositions {
 public:
  RelativePositions(const nn::Scope<T>& scope, const Config& config, bool causal)
      : table_(scope, Bucket(config.relative_buckets), axes::Heads(config.heads)),
        buckets_(causal ? config.relative_buckets : config.relative_buckets / 2),
        max_distance_(config.relative_max_distance),
        causal_(causal) {
    if (buckets_ < 2 || max_distance_ <= buckets_ / 2)
      throw UsageError("relative positions need at least 4 buckets, and a greatest distance of more than half of that");
  }

  /// For queries that are the last of the keys.
  Var<T, axes::Heads, axes::Query, axes::Key> bias(axes::Query queries, axes::Key keys) const {
    // Each query's row of buckets is the next one's, moved by one place.
    std::vector<Index> by_distance(queries.size() + keys.size()), all;
    for (Index i = 0; i < std::ssize(by_distance); ++i) by_distance[i] = bucket(i - keys.size());
    for (Index query = 0; query < queries.size(); ++query)
      all.insert(all.end(), by_distance.end() - keys.size() - query, by_distance.end() - query);
    const auto buckets = Tensor<Index, axes::Query, axes::Key>::from(all, queries, keys);
    return rearrange<"query key heads -> heads query key">(table_(buckets));
  }

 private:
  int bucket(Index ahead) const {
    const int side = !causal_ && ahead > 0 ? buckets_ : 0;
    const Index distance = causal_ ? std::max<Index>(-ahead, 0) : std::abs(ahead);
    const int near = buckets_ / 2;
    if (distance < near) return side + static_cast<int>(distance);
    // In float, as the models were trained: some distances lie on the edge between two buckets.
    const float depth = std::log(static_cast<float>(distance) / static_cast<float>(near)) /
                        static_cast<float>(std::log(static_cast<double>(max_distance_) / near));
    return side + std::min(buckets_ - 1, near + static_cast<int>(depth * static_cast<float>(buckets_ - near)));
  }

  using Bucket = Axis<"bucket">;
  nn::Embedding<Bucket, axes::Heads, T> table_;
  int buckets_, max_distance_;
  bool causal_;
};

}  // namespace heed::models
