// Translate, score and look at attention with a trained model.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <heed/error.hpp>
#include <heed/intervention.hpp>
#include <heed/precision.hpp>

namespace heed {

struct LoadOptions {
  /// 0 means every processor that the process may use.
  int threads = 0;
  Precision precision = Precision::float32;
  /// Where the model lies and runs, as in `RuntimeOptions`.
  std::string device = "cpu";
  /// Widens the weights of a quantized file to floats. Otherwise they keep their bits, unless `int4` has fewer.
  bool dequantize = false;
  /// For a multilingual translator, such as NLLB, its own codes. A wrong one throws UsageError, which lists them.
  std::string source_language{}, target_language{};
};

/// Draw each token at random instead of searching for the best translation.
struct Sampling {
  float temperature = 1;
  /// Draw among this many likeliest tokens; 0 means all.
  int top_k = 0;
  /// Draw among the fewest likeliest tokens whose probabilities add up to this.
  float top_p = 1;
  std::uint64_t seed = 1;
  /// The number of the call's first sentence. A sentence's draws depend only on the seed and its number, so a text
  /// that is passed in several calls counts on from the call before.
  std::uint64_t first_sentence = 0;
  /// Draw among the tokens that are at least this share as likely as the likeliest.
  float min_p = 0;
};

/// What is left unset comes from the model's generation defaults, and failing that is as stated here.
struct SearchOptions {
  /// For `min_length` and `no_repeat_ngram`, where 0 is the model's own: none, whatever the model says.
  static constexpr int off = std::numeric_limits<int>::min();

  /// 1 is greedy search. Default 5, or `n_best` if that is more.
  std::optional<int> beam{};
  /// Translations to return for each sentence: the best, or that many samples.
  int n_best = 1;
  /// Translations are ranked by log probability / tokens ^ `length_penalty`. Default 1.
  std::optional<float> length_penalty{};
  /// The fewest tokens before the end token.
  int min_length = 0;
  /// The most tokens, end token included. Default 3 × the source's tokens + 20.
  std::optional<int> max_length{};
  /// No run of this many tokens occurs twice. Default: no such rule.
  int no_repeat_ngram = 0;
  std::optional<Sampling> sampling{};
  /// A source with more tokens is translated in segments. Default 256.
  std::optional<int> max_source_length{};
  /// The most sentences that run together; 0 lets heed choose. It changes speed and memory, not the text.
  int batch_size = 0;
  /// Told now and then, on the calling thread, what share of the call is done. It must not call the Translator.
  std::function<void(double)> on_progress{};
  /// Takes each source for a paragraph: its sentences are translated one by one, and its indent, bullets, tags, URLs,
  /// placeholders and whatever the model's vocabulary lacks are carried over. It has no effect on `attention`.
  /// Default: true for a model that translates sentences, and false for any other, such as a summariser.
  std::optional<bool> document{};
  /// Above 1, it makes each token less likely once it has been written, as in `transformers`. The log probabilities
  /// of the results include it. Default 1.
  std::optional<float> repetition_penalty{};
  /// A translation ends before any of these.
  std::vector<std::string> stop{};
  /// Gets the first hypothesis for source `index` as it comes, in whole characters, on the calling thread. Under a beam
  /// that is the text on which all rows agree. The sources then run one by one. It must not call the Translator.
  std::function<void(std::size_t index, std::string_view text)> on_text{};
};

/// What is done to the model and its input for one call.
struct Conditions {
  /// Text put before every source, such as "translate English to German:" or ">>deu<<". Default: the model's own.
  std::optional<std::string> prefix{};
  /// Heads that are switched off.
  std::vector<HeadId> ablated{};
  /// Applied in this order.
  std::vector<Intervention> interventions{};
};

struct AttendOptions {
  /// The translation to read. Without one the model makes its own, by `search`.
  std::optional<std::string> target{};
  /// Also fill `value_norms` and `contributions`.
  bool norms = false;
  SearchOptions search{};
  /// Which layers to record, if not all. The others take no memory, and have no heads in the result.
  std::function<bool(AttentionKind, int layer)> layers{};
};

struct Hypothesis {
  std::string text;
  /// What it was ranked by: `log_probability` after the length penalty.
  double score = 0;
  /// The natural logarithm. It and `tokens` include the end token, unless the length limit came first.
  double log_probability = 0;
  int tokens = 0;
};

struct Translation {
  /// Best first (samples: as drawn), and never empty. A search gives no text twice. A blank source has one hypothesis,
  /// with empty text, or with `document` set its whitespace.
  std::vector<Hypothesis> hypotheses;
  /// What was or may have been lost: at the length limit, from a source of several sentences, of a number, and so on.
  std::vector<std::string> warnings;

  const std::string& text() const { return hypotheses.front().text; }
};

struct PairScore {
  /// The natural logarithm of the target's probability. It and `tokens` include the end token.
  double log_probability = 0;
  int tokens = 0;
};

namespace detail {
class LoadedModel;
class ConditionedModel;
}  // namespace detail

/// A handle on a loaded model: copies share it, and any number of threads may call at once. Text is UTF-8. Options
/// that cannot work throw UsageError, and other faults Error.
class Translator {
 public:
  /// `model` is a heed or Hugging Face folder, or the hub name of a model that has been pulled.
  explicit Translator(const std::string& model, const LoadOptions& options = {});
  explicit Translator(std::shared_ptr<const detail::LoadedModel> model);

  /// Translates and scores with the mean of the models' probabilities for each token. They need one vocabulary, and may
  /// differ in shape. The search's defaults and the attention are the first model's, and no head can be switched off.
  static Translator ensemble(const std::vector<std::string>& models, const LoadOptions& options = {});

  /// One result for each source, in order. Many sources in one call run faster than one by one.
  std::vector<Translation> translate(std::span<const std::string> sources, const SearchOptions& options = {},
                                     const Conditions& conditions = {}) const;
  std::vector<Translation> translate(std::initializer_list<std::string> sources, const SearchOptions& options = {},
                                     const Conditions& conditions = {}) const {
    return translate(std::span(sources), options, conditions);
  }
  Translation translate(std::string_view source, const SearchOptions& options = {},
                        const Conditions& conditions = {}) const;

  /// How likely each target is as the translation of its source. A side may have up to 4,096 tokens.
  std::vector<PairScore> score(std::span<const std::string> sources, std::span<const std::string> targets,
                               const Conditions& conditions = {}) const;

  /// A side may have up to 1,024 tokens.
  AttentionMaps attention(std::string_view source, const AttendOptions& options = {},
                          const Conditions& conditions = {}) const;

  int layers(AttentionKind kind) const;
  /// In each layer.
  int heads() const;
  /// About settings in the model's files that would change its translations, and that heed does not apply.
  const std::vector<std::string>& warnings() const;

 private:
  friend class detail::ConditionedModel;
  std::shared_ptr<const detail::LoadedModel> model_;
};

}  // namespace heed
