// The resolved settings of a translator's run, and their defaults.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "data/corpus.hpp"
#include "metrics/bleu_words.hpp"
#include "model/config.hpp"
#include "tokenize/tokenizer.hpp"
#include "train/settings/loop_settings.hpp"

namespace heed {

/// What is needed to read and tokenize the pairs. The defaults of the other settings depend on what is read.
struct PairSettings {
  bool demo = false;
  CorpusFiles training{};
  std::optional<CorpusFiles> validation{};
  std::string encoding{};
  std::optional<std::size_t> holdout{};  ///< the default depends on the number of pairs
  int max_length = 256;
  std::optional<std::string> cache{};
  std::string out = ".";  ///< the run's folder, where piped text is kept while the run lasts
  bool fine_tunes = false;
  bool allows_shift = false;
  /// The version of the rules that split the pairs. A run keeps those that it began with. Since version 2, all pairs of
  /// a source are held out together; since version 3, validation files lose the pairs that training has too.
  int rules = 3;
};

struct VocabularySettings {
  TokenizerKind source{}, target{};
  bool separate = false;  ///< whether each side has its own, by choice or because their tokenizers differ
  int size = 0;           ///< 0 suits it to the text
  int min_frequency = 0;
  std::size_t sample = 0;  ///< the most pairs to learn it from
  bool from_validation = false;
};

struct TranslationSettings : LoopSettings {
  double token_dropout = 0, r_drop = 0, bidirectional = 0;
  BleuTokenizer bleu_tokenizer{};
};

struct Workload {
  std::int64_t epoch_tokens = 0;  ///< these count target tokens
  std::int64_t validation_tokens = 0;
  double words_per_target = 0;
  Pace pace{};
  std::int64_t source_tokens = 0;  ///< in an epoch
  bool reversible = false;         ///< whether a source could stand as a target
  double shared_tokens = 0;        ///< if so, the overlap of the two sides' token frequencies, from 0 to 1
};

/// `given`, and under `--demo` the demo's choices for what is still open. Throws UsageError for a choice that a
/// translator does not take.
Choices translation_choices(Choices given);

/// Throws UsageError if the choices name no data, or contradict each other.
PairSettings resolve_pairs(Resolver& resolve);

/// The shape of a new model, with one token in each vocabulary. Throws UsageError if its sizes do not fit together.
ModelConfig resolve_translator(Resolver& resolve);
/// Under a budget of time, and unless the user chose a shape, takes the largest preset up to `base` that will see 20
/// tokens a parameter and has at most 2 parameters for each target token of the corpus.
void grow_with_budget(Resolver& resolve, ModelConfig& config, const Workload& workload);

/// The most pairs that are sampled, to choose the tokenizers by and to learn them from.
std::size_t most_sampled_pairs(const Choices& given);

/// BPE, or characters for a side of the sample that is a list of single words, or of the tagged lemmas of such a list.
/// Subwords are learnt from a smaller sample if there are many `pairs`.
VocabularySettings resolve_vocabulary(Resolver& resolve, std::span<const std::string> sources,
                                      std::span<const std::string> targets, std::size_t pairs);

/// The budget, and the recipe that suits it.
TranslationSettings resolve_recipe(Resolver& resolve, const ModelConfig& config, const Workload& workload);

}  // namespace heed
