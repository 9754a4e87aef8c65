#include "inspect/head_survey.hpp"

#include <algorithm>
#include <cmath>

namespace heed {
namespace {

using Row = std::span<const float>;

/// The weight on the source tokens of a word, which for -1 is the prefix; nothing if it has no token.
std::optional<double> weight_on_word(Row row, const Labels& source, int word) {
  std::optional<double> weight;
  for (std::size_t key = 0; key + 1 < source.size(); ++key) {
    if (source[key].word == word) weight = weight.value_or(0) + row[key];
  }
  return weight;
}

std::optional<double> weight_on_link(Row row, const Labels& source, const Links& links, const Label& target) {
  const auto link = std::ranges::find(links, target.word, &Link::target);
  return link == links.end() ? std::nullopt : weight_on_word(row, source, link->source);
}

/// One query's weight where the habit points, if it has such a key.
std::optional<double> weight_for(Habit habit, AttentionKind kind, Row row, std::size_t query, const AttentionMaps& maps,
                                 const Links& links) {
  const auto at = [&](bool exists, std::size_t key) { return exists ? std::optional<double>(row[key]) : std::nullopt; };
  const bool cross = kind == AttentionKind::cross;
  const bool decoder = kind == AttentionKind::decoder;
  switch (habit) {
    case Habit::previous:
      return at(!cross && query > 0, query - 1);
    case Habit::self:  // the decoder's first step has no choice, so it shows no habit
      return at(!cross && !(decoder && query == 0), query);
    case Habit::next:
      return at(kind == AttentionKind::encoder && query + 1 < row.size(), query + 1);
    case Habit::start:
      return at(decoder && query > 0, 0);
    case Habit::end:
      return at(!decoder, row.size() - 1);
    case Habit::prefix:
      return decoder ? std::nullopt : weight_on_word(row, maps.source, -1);
    case Habit::aligned:
      return cross ? weight_on_link(row, maps.source, links, maps.target[query]) : std::nullopt;
    case Habit::aligned_input:
      return cross && query > 0 ? weight_on_link(row, maps.source, links, maps.target[query - 1]) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

std::string_view role_of(const HeadProfile& profile) {
  const auto largest = std::ranges::max_element(profile.shares);
  if (largest->value_or(0) >= 0.4) return habit_names[largest - profile.shares.begin()];
  return profile.entropy >= 0.75 * profile.even_entropy ? "broad" : "mixed";
}

void HeadSurvey::add(const AttentionMaps& maps) {
  const bool is_first = tallies_.empty();
  const std::vector<Aligner> aligners = every_aligner(maps.cross.size());
  for (const AttentionKind kind : attention_kinds) {
    for (int layer = 0; is_first && layer < std::ssize(maps.layers(kind)); ++layer) {
      for (std::size_t head = 0; head < maps.layers(kind)[layer].heads; ++head) {
        tallies_.push_back({.id = {kind, layer, static_cast<int>(head)},
                            .shares = std::vector<Shares>(kind == AttentionKind::cross ? aligners.size() : 1)});
      }
    }
  }
  const PairLinks links = link_words(maps, Weighting::norm, aligners);
  for (Tally& tally : tallies_) add_head(tally, maps, links);
  if (sample_.size() < aligner_sample_size) sample_.push_back(links);
}

void HeadSurvey::add_head(Tally& tally, const AttentionMaps& maps, const PairLinks& links) {
  const AttentionKind kind = tally.id.kind;
  const LayerAttention& layer = maps.layers(kind)[tally.id.layer];
  for (std::size_t query = 0; query < layer.queries; ++query) {
    const Row row = Row(layer.weights).subspan((tally.id.head * layer.queries + query) * layer.keys, layer.keys);
    tally.entropy.add(entropy_of(row));
    tally.even_entropy.add(std::log2(kind == AttentionKind::decoder ? query + 1 : layer.keys));
    for (std::size_t aligner = 0; aligner < tally.shares.size(); ++aligner) {
      for (std::size_t habit = 0; habit < habit_names.size(); ++habit) {
        const auto weight = weight_for(static_cast<Habit>(habit), kind, row, query, maps, links.by_aligner[aligner]);
        if (weight) tally.shares[aligner][habit].add(*weight);
      }
    }
  }
}

std::vector<HeadProfile> HeadSurvey::profiles() const {
  const std::size_t aligner = choose_aligner(sample_);
  std::vector<HeadProfile> profiles;
  for (const Tally& tally : tallies_) {
    HeadProfile profile{tally.id, tally.entropy.value().value_or(0), tally.even_entropy.value().value_or(0)};
    std::ranges::transform(tally.shares[tally.id.kind == AttentionKind::cross ? aligner : 0], profile.shares.begin(),
                           &Mean::value);
    profiles.push_back(profile);
  }
  return profiles;
}

}  // namespace heed
