#include "analysis/head_statistics.hpp"

#include <algorithm>
#include <cmath>

namespace heed::inspect {
namespace {

/// 1 where a query's pattern points. Some queries have no such key, and then a row of zeros.
HeatMap pattern_mask(HeadPattern pattern, AttentionKind kind, const AttentionMaps& maps, const Links& links) {
  constexpr Index nowhere = -2;
  const bool cross = kind == AttentionKind::cross;
  const bool decoder = kind == AttentionKind::decoder;
  const Query queries(maps.layers(kind).front().queries);
  const Key keys(maps.layers(kind).front().keys);
  const auto linked_word = [&](Index token) -> Index {
    const auto link = std::ranges::find(links, maps.target[token].word, &Link::target);
    return link == links.end() ? nowhere : link->source;
  };
  // A key's position or, from `prefix` on, its source word.
  const auto wanted = [&](Index query) -> Index {
    switch (pattern) {
      case HeadPattern::previous:
        return cross ? nowhere : query - 1;
      case HeadPattern::self:  // the decoder's first step has no choice, so it shows no pattern
        return cross || (decoder && query == 0) ? nowhere : query;
      case HeadPattern::next:
        return kind == AttentionKind::encoder ? query + 1 : nowhere;
      case HeadPattern::start:
        return (decoder || has_one_stack(maps)) && query > 0 ? 0 : nowhere;
      case HeadPattern::end:
        return decoder ? nowhere : keys.size() - 1;
      case HeadPattern::prefix:
        return decoder || has_one_stack(maps) ? nowhere : -1;
      case HeadPattern::aligned:
        return cross ? linked_word(query) : nowhere;
      case HeadPattern::aligned_input:
        return cross && query > 0 ? linked_word(query - 1) : nowhere;
      default:
        return nowhere;
    }
  };
  const auto offered = [&](Index key) -> Index {
    if (pattern < HeadPattern::prefix || decoder || has_one_stack(maps)) return key;
    return key + 1 < keys.size() ? maps.source[key].word : nowhere - 1;
  };
  return cast<float>(repeat<"key -> query key">(map(arange(keys), offered), queries) == map(arange(queries), wanted));
}

}  // namespace

std::string_view role_of(const HeadProfile& profile) {
  for (const HeadPattern first : {HeadPattern::induction, HeadPattern::previous}) {
    const auto largest = std::max_element(profile.shares.begin() + static_cast<int>(first), profile.shares.end());
    if (largest->value_or(0) >= 0.4) return pattern_names[largest - profile.shares.begin()];
  }
  return profile.entropy >= 0.75 * profile.uniform_entropy ? "broad" : "mixed";
}

void HeadStatistics::RunningMean::add(const Tensor<double, Layer, Heads>& sums, double count) {
  total = total ? *total + sums : sums;
  queries += count;
}

std::optional<double> HeadStatistics::RunningMean::of(const HeadId& id) const {
  return total ? std::optional(total->at<Layer, Heads>(id.layer, id.head).item() / queries) : std::nullopt;
}

void HeadStatistics::add(const AttentionMaps& maps) {
  const PairLinks links = has_one_stack(maps)
                              ? PairLinks{.source = "", .target = "", .by_aligner = {Links()}, .coverage = {}}
                              : link_words(maps, Weighting::norm, every_aligner(std::ssize(maps.cross)));
  for (const AttentionKind kind : attention_kinds) {
    if (maps.layers(kind).empty()) continue;
    std::vector<Tensor<const float, Heads, Query, Key>> layers;
    for (const LayerAttention& layer : maps.layers(kind)) layers.push_back(weights_of(layer));
    const auto summed_over_queries = [&](const auto& measure) {
      std::vector<Tensor<double, Heads>> sums;
      sums.reserve(layers.size());
      for (const auto& weights : layers) sums.push_back(sum<Query>(cast<double>(measure(weights))));
      return stack<Layer>(sums);
    };

    Totals& totals = totals_[static_cast<int>(kind)];
    const auto [heads, queries, keys] = layers.front().shape();
    totals.entropy.add(summed_over_queries([](const auto& weights) { return entropy<Key>(weights); }),
                       static_cast<double>(queries));
    for (Index query = 0; query < queries; ++query)
      totals.uniform_entropy += std::log2(kind == AttentionKind::decoder ? query + 1 : keys);
    totals.shares.resize(kind == AttentionKind::cross ? links.by_aligner.size() : 1);
    for (std::size_t aligner = 0; aligner < totals.shares.size(); ++aligner) {
      for (std::size_t pattern = 0; pattern < pattern_names.size(); ++pattern) {
        const HeatMap mask = pattern_mask(static_cast<HeadPattern>(pattern), kind, maps, links.by_aligner[aligner]);
        const float count = sum(max<Key>(mask)).item();
        if (count == 0) continue;
        totals.shares[aligner][pattern].add(
            summed_over_queries([&](const auto& weights) { return sum<Key>(weights * mask); }), count);
      }
    }
  }
  if (sample_.size() < aligner_sample_size) sample_.push_back(links);
}

void HeadStatistics::add_repeated(const AttentionMaps& maps, Index period) {
  for (const HeadPattern pattern : {HeadPattern::induction, HeadPattern::duplicate}) {
    const Index first = pattern == HeadPattern::induction ? 2 : 1;
    std::vector<Tensor<double, Heads>> sums;
    for (const LayerAttention& layer : maps.decoder) {
      const auto square =
          slice<Key>(slice<Query>(weights_of(layer), period + 1, 2 * period + 1), first, first + period);
      sums.push_back(sum<Query>(cast<double>(diagonal<Query, Key>(square))));
    }
    auto& shares = totals_[static_cast<int>(AttentionKind::decoder)].shares.at(0);
    shares[static_cast<int>(pattern)].add(stack<Layer>(sums), static_cast<double>(period));
  }
}

std::vector<HeadProfile> HeadStatistics::profiles() const {
  std::vector<HeadProfile> profiles;
  for (const AttentionKind kind : attention_kinds) {
    const Totals& totals = totals_[static_cast<int>(kind)];
    if (!totals.entropy.total) continue;
    const auto& shares = totals.shares[kind == AttentionKind::cross ? choose_aligner(sample_) : 0];
    const auto [layers, heads] = totals.entropy.total->shape();
    for (HeadId id{kind}; id.layer < layers; ++id.layer) {
      for (id.head = 0; id.head < heads; ++id.head) {
        HeadProfile profile{id, totals.entropy.of(id).value_or(0), totals.uniform_entropy / totals.entropy.queries};
        std::ranges::transform(shares, profile.shares.begin(), [&](const RunningMean& share) { return share.of(id); });
        profiles.push_back(profile);
      }
    }
  }
  return profiles;
}

}  // namespace heed::inspect
