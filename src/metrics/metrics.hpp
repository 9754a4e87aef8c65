// Corpus-level scores of translations, from 0 to 100, as sacreBLEU computes them.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "metrics/bleu_words.hpp"

namespace heed {

struct Bleu {
  double score = 0;
  std::array<double, 4> precisions{};
  double brevity_penalty = 0;
  std::size_t hypothesis_length = 0;
  std::size_t reference_length = 0;
};

struct MetricOptions {
  BleuTokenizer tokenizer = BleuTokenizer::v13a;
  bool lowercase = false;
  /// For the bootstrap, which draws the same lines as sacreBLEU's does by default. 0 gives no intervals.
  int resamples = 0;
};

/// 95% of the resampled scores lie in an interval that is twice `margin` wide.
struct ConfidenceInterval {
  double mean = 0;
  double margin = 0;
};

struct Metric {
  double score = 0;
  std::string settings;  ///< in the form of sacreBLEU's signatures
  std::optional<ConfidenceInterval> interval;
};

struct CorpusMetrics {
  Metric bleu;            ///< up to 4-grams, with exponential smoothing
  Metric chrf;            ///< up to 6-grams of characters, whitespace left out, β = 2
  Metric chrf_plus_plus;  ///< also words and pairs of words
  Bleu bleu_parts;
  double exact_match = 0;  ///< the share of lines that equal one of their references after `clean_text`
};

// Each throws Error unless a set of references has as many lines as there are hypotheses.

/// Takes one or more sets of references.
CorpusMetrics corpus_metrics(std::span<const std::string> hypotheses,
                             std::span<const std::vector<std::string>> references, const MetricOptions& options = {});

Bleu bleu(std::span<const std::string> hypotheses, std::span<const std::string> references,
          BleuTokenizer tokenizer = BleuTokenizer::v13a);
double exact_match(std::span<const std::string> hypotheses, std::span<const std::string> references);

}  // namespace heed
