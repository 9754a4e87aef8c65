#include "inspect/alignment.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <unordered_map>

#include "text/words.hpp"

namespace heed {
namespace {

Links strongest_links(const Matrix& map, const Stack& stack) {
  Links links;
  for (std::size_t query = 0; query < map.rows && map.columns > 0; ++query) {
    const auto row = map.row(query);
    const auto strongest = std::ranges::max_element(row);
    if (*strongest > 0) links.push_back({stack.keys[strongest - row.begin()].word, stack.queries[query].word});
  }
  std::ranges::sort(links);
  return links;
}

/// For each word, the numbers of the pairs that have it, in order.
class Occurrences {
 public:
  void add(std::size_t pair, std::string_view sentence) {
    for (const std::string_view word : split_words(sentence)) {
      std::vector<std::size_t>& pairs = pairs_[word];
      if (pairs.empty() || pairs.back() != pair) pairs.push_back(pair);
    }
  }
  const std::vector<std::size_t>& of(std::string_view word) const { return pairs_.at(word); }

 private:
  std::unordered_map<std::string_view, std::vector<std::size_t>> pairs_;
};

/// The pair at hand is left out, or any two words that occur only there would seem a perfect match.
double dice_elsewhere(const std::vector<std::size_t>& some, const std::vector<std::size_t>& others) {
  std::vector<std::size_t> both;
  std::ranges::set_intersection(some, others, std::back_inserter(both));
  const std::size_t total = some.size() + others.size() - 2;
  return total == 0 ? 0 : 2 * static_cast<double>(both.size() - 1) / static_cast<double>(total);
}

}  // namespace

PairLinks link_words(const AttentionMaps& maps, const AlignmentMethod& method) {
  const Stack stack =
      read_stack(maps, AttentionKind::cross,
                 {.weighting = method.weighting, .words = true, .hide_special = true, .shifted = method.shifted});
  PairLinks pair{maps.source_text, maps.target_text, {}, strongest_links(mean_of_layers(stack), stack)};
  for (const StackLayer& layer : stack.layers) pair.by_layer.push_back(strongest_links(layer.together, stack));
  return pair;
}

std::vector<double> lexical_support(std::span<const PairLinks> pairs) {
  Occurrences in_source;
  Occurrences in_target;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    in_source.add(i, pairs[i].source);
    in_target.add(i, pairs[i].target);
  }
  std::vector<double> support(pairs.empty() ? 0 : pairs.front().by_layer.size());
  std::size_t target_words = 0;
  for (const PairLinks& pair : pairs) {
    const std::vector<std::string_view> sources = split_words(pair.source);
    const std::vector<std::string_view> targets = split_words(pair.target);
    target_words += targets.size();
    for (std::size_t layer = 0; layer < support.size(); ++layer) {
      for (const Link& link : pair.by_layer[layer]) {
        const std::string_view source = sources.at(link.source);
        const std::string_view target = targets.at(link.target);
        support[layer] += source == target ? 1 : dice_elsewhere(in_source.of(source), in_target.of(target));
      }
    }
  }
  for (double& sum : support) sum /= static_cast<double>(std::max<std::size_t>(target_words, 1));
  return support;
}

std::size_t choose_layer(std::span<const PairLinks> pairs) {
  const std::vector<double> support = lexical_support(pairs);
  const auto merit = [&](std::size_t layer) {
    return std::pair(support[layer],
                     -std::abs(static_cast<double>(layer) - static_cast<double>(support.size() - 1) / 3));
  };
  std::size_t best = 0;
  for (std::size_t layer = 1; layer < support.size(); ++layer) best = merit(layer) > merit(best) ? layer : best;
  return best;
}

}  // namespace heed
