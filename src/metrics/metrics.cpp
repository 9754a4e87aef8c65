#include "metrics/metrics.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <iterator>
#include <numeric>
#include <unordered_map>
#include <utility>

#include <heed/error.hpp>

#include "support/words.hpp"

namespace heed {
namespace {

constexpr std::size_t bleu_orders = 4;
constexpr std::size_t character_orders = 6;
constexpr std::size_t word_orders = 2;

/// A line as a string of symbols: its characters, or a number for each word.
using Symbols = std::u32string;
using Ngrams = std::vector<std::u32string_view>;

/// Counts of n-grams.
struct Overlap {
  std::size_t hypothesis = 0;
  std::size_t reference = 0;
  std::size_t matches = 0;
};

/// What a score needs of a line, for each order. A corpus has the sum of its lines'.
using Statistics = std::vector<Overlap>;

void add(Statistics& total, const Statistics& line) {
  total.resize(line.size());
  for (std::size_t n = 0; n < line.size(); ++n) {
    total[n].hypothesis += line[n].hypothesis;
    total[n].reference += line[n].reference;
    total[n].matches += line[n].matches;
  }
}

Ngrams sorted_ngrams(std::u32string_view symbols, std::size_t order) {
  Ngrams ngrams;
  for (std::size_t i = 0; i + order <= symbols.size(); ++i) ngrams.push_back(symbols.substr(i, order));
  std::ranges::sort(ngrams);
  return ngrams;
}

/// An n-gram matches as often as any one reference has it.
Overlap overlap(const Symbols& hypothesis, std::span<const Symbols> references, std::size_t order) {
  const Ngrams found = sorted_ngrams(hypothesis, order);
  Ngrams wanted;
  for (const Symbols& reference : references)
    std::ranges::set_union(std::exchange(wanted, {}), sorted_ngrams(reference, order), std::back_inserter(wanted));
  Ngrams common;
  std::ranges::set_intersection(found, wanted, std::back_inserter(common));
  return {found.size(), wanted.size(), common.size()};
}

/// `lines` are a hypothesis and then its references, here and below.
template <class Split>
std::vector<Symbols> numbered_words(std::span<const std::string> lines, const Split& split) {
  std::unordered_map<std::u32string, char32_t> numbers;
  std::vector<Symbols> result(lines.size());
  for (std::size_t i = 0; i < lines.size(); ++i)
    for (const std::u32string& word : split(lines[i]))
      result[i] += numbers.try_emplace(word, static_cast<char32_t>(numbers.size())).first->second;
  return result;
}

Statistics bleu_statistics(std::span<const std::string> lines, BleuTokenizer tokenizer) {
  const auto words = numbered_words(lines, [&](const std::string& line) { return bleu_words(line, tokenizer); });
  const auto references = std::span(words).subspan(1);
  Statistics orders(bleu_orders);
  for (std::size_t n = 0; n < bleu_orders; ++n) orders[n] = overlap(words[0], references, n + 1);
  // The closest length counts, and of two the shorter.
  orders[0].reference = std::ranges::min(references, {}, [&](const Symbols& reference) {
                          return std::pair(std::abs(std::ssize(reference) - std::ssize(words[0])), reference.size());
                        }).size();
  return orders;
}

double ratio(std::size_t part, std::size_t whole) { return static_cast<double>(part) / static_cast<double>(whole); }

Bleu bleu_of(const Statistics& totals) {
  Bleu result;
  const std::size_t length = result.hypothesis_length = totals[0].hypothesis;
  const std::size_t wanted = result.reference_length = totals[0].reference;
  result.brevity_penalty = length >= wanted ? 1 : length == 0 ? 0 : std::exp(1 - ratio(wanted, length));
  if (totals[0].matches == 0) return result;

  double product = 1;
  double smoothed_matches = 1;  // each order without a match counts half as much as the one before
  for (std::size_t n = 0; n < bleu_orders; ++n) {
    if (totals[n].hypothesis == 0) return result;
    const double matches = totals[n].matches > 0 ? static_cast<double>(totals[n].matches) : smoothed_matches /= 2;
    result.precisions[n] = 100 * matches / static_cast<double>(totals[n].hypothesis);
    product *= result.precisions[n];
  }
  result.score = result.brevity_penalty * std::pow(product, 1.0 / bleu_orders);
  return result;
}

double f_score(const Statistics& totals) {
  double precision = 0;
  double recall = 0;
  int orders = 0;
  for (const Overlap& total : totals) {
    if (total.hypothesis == 0) continue;
    precision += ratio(total.matches, total.hypothesis);
    recall += ratio(total.matches, total.reference);
    ++orders;
  }
  if (recall == 0) return 0;
  constexpr double beta_squared = 4;
  precision /= orders;
  recall /= orders;
  return 100 * ((1 + beta_squared) * precision * recall / (beta_squared * precision + recall));
}

/// For chrF and for chrF++, each against the reference that it scores best.
std::pair<Statistics, Statistics> chrf_statistics(std::span<const std::string> lines) {
  const std::vector<Symbols> words = numbered_words(lines, chrf_words);
  const Symbols characters = chrf_characters(lines[0]);
  std::pair<Statistics, Statistics> best;
  for (std::size_t i = 1; i < lines.size(); ++i) {
    Statistics orders;
    const auto extend = [&](const Symbols& hypothesis, const Symbols& reference, std::size_t count, Statistics& kept) {
      // An order that the reference is too short for does not count against the hypothesis.
      for (std::size_t n = 1; n <= count; ++n)
        orders.push_back(n <= reference.size() ? overlap(hypothesis, {&reference, 1}, n) : Overlap());
      if (kept.empty() || f_score(orders) > f_score(kept)) kept = orders;
    };
    extend(characters, chrf_characters(lines[i]), character_orders, best.first);
    extend(words[0], words[i], word_orders, best.second);
  }
  return best;
}

/// The draws of NumPy's `default_rng(12345).choice(count, …)`: PCG64, half a word at a time, and Lemire's method.
class NumpyChoice {
 public:
  std::uint32_t below(std::uint32_t count) {
    while (true) {
      const std::uint64_t product = std::uint64_t{next()} * count;
      const auto low = static_cast<std::uint32_t>(product);
      if (low >= count || low >= -count % count) return static_cast<std::uint32_t>(product >> 32);
    }
  }

 private:
  using Wide = __uint128_t;
  static Wide wide(std::uint64_t high, std::uint64_t low) { return Wide{high} << 64 | low; }

  std::uint32_t next() {
    has_half_ = !has_half_;
    if (!has_half_) return static_cast<std::uint32_t>(word_ >> 32);
    state_ = state_ * wide(0x2360ed051fc65da4, 0x4385df649fccf645) + wide(0xc9c7353e6e2b1f28, 0x7d761f2d4027fae7);
    word_ = std::rotr(static_cast<std::uint64_t>(state_ >> 64 ^ state_), static_cast<int>(state_ >> 122));
    return static_cast<std::uint32_t>(word_);
  }

  Wide state_ = wide(0x1905e0335aae9634, 0x9199b0d09775add5);
  std::uint64_t word_ = 0;
  bool has_half_ = false;
};

template <class Score>
ConfidenceInterval bootstrap(const std::vector<Statistics>& lines, int resamples, const Score& score) {
  NumpyChoice choice;
  std::vector<double> scores(resamples);
  for (double& resampled : scores) {
    Statistics total;
    for (std::size_t i = 0; i < lines.size(); ++i)
      add(total, lines[choice.below(static_cast<std::uint32_t>(lines.size()))]);
    resampled = score(total);
  }
  std::ranges::sort(scores);
  const std::size_t tail = scores.size() / 40;
  return {std::accumulate(scores.begin(), scores.end(), 0.0) / resamples,
          (scores[scores.size() - 1 - tail] - scores[tail]) / 2};
}

Statistics sum(const std::vector<Statistics>& lines) {
  Statistics total(bleu_orders);
  for (const Statistics& line : lines) add(total, line);
  return total;
}

void require_aligned(std::span<const std::string> hypotheses, std::span<const std::string> references) {
  if (hypotheses.size() != references.size())
    throw Error(
        fmt::format("{} translations cannot be scored against {} references", hypotheses.size(), references.size()));
}

}  // namespace

CorpusMetrics corpus_metrics(std::span<const std::string> hypotheses,
                             std::span<const std::vector<std::string>> references, const MetricOptions& options) {
  if (references.empty()) throw Error("translations cannot be scored without references");
  for (const auto& set : references) require_aligned(hypotheses, set);
  std::vector<Statistics> for_bleu;
  std::vector<Statistics> for_chrf(hypotheses.size());
  std::vector<Statistics> for_plus_plus(hypotheses.size());
  std::size_t equal = 0;
  for (std::size_t i = 0; i < hypotheses.size(); ++i) {
    std::vector<std::string> lines{hypotheses[i]};
    for (const auto& set : references) lines.push_back(set[i]);
    if (options.lowercase) std::ranges::transform(lines, lines.begin(), lowercased);
    for_bleu.push_back(bleu_statistics(lines, options.tokenizer));
    std::tie(for_chrf[i], for_plus_plus[i]) = chrf_statistics(lines);
    equal += std::ranges::count(lines, clean_text(lines[0]), clean_text) > 1 ? 1 : 0;
  }
  const auto metric = [&](const std::vector<Statistics>& lines, const auto& score, const std::string& settings) {
    Metric result{score(sum(lines)),
                  fmt::format("nrefs:{}|case:{}|{}", references.size(), options.lowercase ? "lc" : "mixed", settings),
                  {}};
    if (options.resamples > 0 && !lines.empty()) result.interval = bootstrap(lines, options.resamples, score);
    return result;
  };
  const auto bleu_score = [](const Statistics& totals) { return bleu_of(totals).score; };
  return {metric(for_bleu, bleu_score, fmt::format("eff:no|tok:{}|smooth:exp", bleu_tokenizer_name(options.tokenizer))),
          metric(for_chrf, f_score, "eff:yes|nc:6|nw:0|space:no"),
          metric(for_plus_plus, f_score, "eff:yes|nc:6|nw:2|space:no"), bleu_of(sum(for_bleu)),
          equal == 0 ? 0 : 100 * ratio(equal, hypotheses.size())};
}

Bleu bleu(std::span<const std::string> hypotheses, std::span<const std::string> references, BleuTokenizer tokenizer) {
  require_aligned(hypotheses, references);
  Statistics total(bleu_orders);
  for (std::size_t i = 0; i < hypotheses.size(); ++i)
    add(total, bleu_statistics(std::array{hypotheses[i], references[i]}, tokenizer));
  return bleu_of(total);
}

double exact_match(std::span<const std::string> hypotheses, std::span<const std::string> references) {
  require_aligned(hypotheses, references);
  std::size_t equal = 0;
  for (std::size_t i = 0; i < hypotheses.size(); ++i)
    equal += clean_text(hypotheses[i]) == clean_text(references[i]) ? 1 : 0;
  return equal == 0 ? 0 : 100 * ratio(equal, hypotheses.size());
}

}  // namespace heed
