// Corpus-level scores of translations against one reference each, from 0 to 100.
#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>

namespace heed {

/// How BLEU cuts a line into words: sacreBLEU's `13a`, `none` and `char`.
enum class BleuTokenizer { v13a, none, character };

/// Throws UsageError for another name.
BleuTokenizer parse_bleu_tokenizer(std::string_view name);

struct Bleu {
  double score = 0;
  std::array<double, 4> precisions{};
  double brevity_penalty = 0;
  std::size_t hypothesis_length = 0;
  std::size_t reference_length = 0;
};

// Each takes as many hypotheses as references.

/// As sacreBLEU computes it by default: cased, up to 4-grams, with exponential smoothing.
Bleu bleu(std::span<const std::string> hypotheses, std::span<const std::string> references,
          BleuTokenizer tokenizer = BleuTokenizer::v13a);
/// As sacreBLEU computes it by default: up to 6-grams of characters, white space left out, β = 2.
double chrf(std::span<const std::string> hypotheses, std::span<const std::string> references);
/// The share of lines that equal their reference after `clean_text`.
double exact_match(std::span<const std::string> hypotheses, std::span<const std::string> references);

/// The settings, in the form of sacreBLEU's signatures.
std::string bleu_settings(BleuTokenizer tokenizer);
std::string chrf_settings();

}  // namespace heed
