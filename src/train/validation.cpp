#include "train/validation.hpp"

#include <algorithm>
#include <cmath>

#include "decode/engine.hpp"
#include "decode/make_translator.hpp"
#include "text/metrics/metrics.hpp"

namespace heed {

Validation validate_model(const StoredModel& model, const ParallelText& text, std::string_view bleu_tokenizer,
                          ThreadPool& pool) {
  const Translator translator = make_translator(model, pool);
  Validation result;
  double tokens = 0;
  for (const PairScore& score : translator.score(text.sources, text.targets)) {
    result.scores.loss -= score.log_probability;
    tokens += score.tokens;
  }
  result.scores.loss /= tokens;
  // Keeps the cached keys and values of a large model below the memory that an update needs.
  const int cached_per_token = model.config.decoder_layers * model.config.heads * model.config.head_size();
  const SearchOptions greedy{.beam = 1, .batch_size = std::clamp(48 * 1024 / cached_per_token, 8, 64)};
  for (const Translation& translation : translator.translate(text.sources, greedy)) {
    result.translations.push_back(translation.text());
  }
  result.scores.bleu = bleu(result.translations, text.targets, parse_bleu_tokenizer(bleu_tokenizer)).score;
  result.scores.exact_match = exact_match(result.translations, text.targets);
  return result;
}

bool is_sound(const StoredModel& model, std::span<const TokenPair> pairs, ThreadPool& pool) {
  const std::vector<double> scores = Engine(model.config, model.weights, Precision::float32, pool).score(pairs);
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    if (!std::isfinite(std::exp(-scores[i] / static_cast<double>(pairs[i].target.size())))) return false;
  }
  return true;
}

bool is_better(const Scores& scores, const Scores& than, std::string_view measure) {
  return measure == "loss" || scores.bleu == than.bleu ? scores.loss < than.loss : scores.bleu > than.bleu;
}

}  // namespace heed
