#include "analysis/alignment/by_attention.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <unordered_map>

#include "support/words.hpp"

namespace heed::inspect {
namespace {

/// `weights` are zero on special keys.
Links strongest_links(const HeatMap& weights, const AttentionView& view) {
  const std::vector<Index> keys = argmax<Key>(weights).to_vector();
  const std::vector<float> strengths = max<Key>(weights).to_vector();
  Links links;
  for (std::size_t query = 0; query < keys.size(); ++query) {
    if (strengths[query] > 0 && !is_special(view.queries[query]))
      links.push_back({view.keys[keys[query]].word, view.queries[query].word});
  }
  std::ranges::sort(links);
  return links;
}

double coverage_of(const HeatMap& weights, const AttentionView& view, const Links& links) {
  const auto is_linked = [&](const AttendedToken& key) {
    return std::ranges::binary_search(links, key.word, {}, &Link::source);
  };
  return sum(cast<double>(max<Query>(weights * word_mask<Query>(view.queries)))).item() +
         static_cast<double>(std::ranges::count_if(view.keys, is_linked));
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

std::vector<Aligner> every_aligner(Index layers) {
  std::vector<Aligner> aligners;
  for (const bool shifted : {true, false}) {
    for (Index layer = 0; layer < layers; ++layer) aligners.push_back({layer, shifted});
  }
  std::ranges::stable_sort(aligners, {}, [&](const Aligner& aligner) {
    return std::pair(!aligner.shifted, std::abs(3 * aligner.layer.value_or(0) + 1 - layers));
  });
  return aligners;
}

PairLinks link_words(const AttentionMaps& maps, Weighting weighting, std::span<const Aligner> aligners) {
  PairLinks pair{maps.source_text, maps.target_text, std::vector<Links>(aligners.size()),
                 std::vector<double>(aligners.size())};
  for (const bool shifted : {true, false}) {
    const AttentionView view = make_view(
        maps, AttentionKind::cross,
        {.weighting = weighting, .words = true, .shifted = shifted, .combined_only = true, .word = Unit::spaced_word});
    for (std::size_t i = 0; i < aligners.size(); ++i) {
      if (aligners[i].shifted != shifted) continue;
      const std::optional<Index> layer = aligners[i].layer;
      const HeatMap weights =
          selected(view, layer ? Pick{How::one, *layer} : Pick{How::mean}, {How::mean}) * word_mask<Key>(view.keys);
      pair.by_aligner[i] = strongest_links(weights, view);
      pair.coverage[i] = coverage_of(weights, view, pair.by_aligner[i]);
    }
  }
  return pair;
}

std::vector<double> lexical_support(std::span<const PairLinks> pairs) {
  Occurrences in_source;
  Occurrences in_target;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    in_source.add(i, pairs[i].source);
    in_target.add(i, pairs[i].target);
  }
  std::vector<double> support(pairs.empty() ? 0 : pairs.front().by_aligner.size());
  std::size_t target_words = 0;
  for (const PairLinks& pair : pairs) {
    const std::vector<std::string_view> sources = split_words(pair.source);
    const std::vector<std::string_view> targets = split_words(pair.target);
    target_words += targets.size();
    for (std::size_t aligner = 0; aligner < support.size(); ++aligner) {
      for (const Link& link : pair.by_aligner[aligner]) {
        const std::string_view source = sources.at(link.source);
        const std::string_view target = targets.at(link.target);
        support[aligner] += source == target ? 1 : dice_elsewhere(in_source.of(source), in_target.of(target));
      }
    }
  }
  for (double& sum : support) sum /= static_cast<double>(std::max<std::size_t>(target_words, 1));
  return support;
}

std::size_t choose_aligner(std::span<const PairLinks> pairs) {
  std::vector<double> merits = lexical_support(pairs);
  std::size_t source_words = 0;
  for (const PairLinks& pair : pairs) source_words += split_words(pair.source).size();
  if (source_words == 0) return 0;
  const double worth = 1 / (static_cast<double>(source_words) * std::sqrt(pairs.size()));
  for (std::size_t aligner = 0; aligner < merits.size(); ++aligner) {
    for (const PairLinks& pair : pairs) merits[aligner] += worth * pair.coverage[aligner];
  }
  return std::ranges::max_element(merits) - merits.begin();
}

}  // namespace heed::inspect
