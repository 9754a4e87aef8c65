// Generate, score, predict and look at attention with a model of one stack: a decoder or an encoder.
#pragma once

#include <heed/tokenizer.hpp>
#include <heed/translator.hpp>

namespace heed {

/// What is left unset comes from the model's own settings, and failing that is as stated here.
struct GenerateOptions {
  /// Lengths count new tokens. The end token is not chosen before `min_length`. 0 leaves a length unset; the
  /// default maximum is 256.
  int max_length = 0;
  int min_length = 0;
  /// 0 always takes the likeliest token. Default 0.8.
  std::optional<float> temperature{};
  /// Draw among this many likeliest tokens. Default 0, for all.
  std::optional<int> top_k{};
  /// Draw among the fewest likeliest tokens whose probabilities add up to this. Default 1.
  std::optional<float> top_p{};
  /// Draw among the tokens that are at least this share as likely as the likeliest. Default 0.
  std::optional<float> min_p{};
  /// Divides the logit of a token that is in the text already, or multiplies a negative one. Default 1.
  std::optional<float> repetition_penalty{};
  /// A continuation ends before any of these.
  std::vector<std::string> stop{};
  /// Continuations of each prompt.
  int samples = 1;
  /// Draws depend on the seed, the prompt's number and the sample's. The call's first prompt has number `first_prompt`.
  std::uint64_t seed = 1;
  std::uint64_t first_prompt = 0;
  /// Gets the text of result `index` as it comes, in whole characters, on the calling thread. It must not call the
  /// model.
  std::function<void(std::size_t index, std::string_view text)> on_text{};
  /// Searches for the likeliest continuations in place of sampling; `samples` is then how many of the best to return.
  /// 1 is greedy search, unless an option above asks for sampling.
  std::optional<int> beam{};
  /// A beam ranks by log probability / tokens ^ `length_penalty`. Default 1.
  std::optional<float> length_penalty{};
  /// No run of this many tokens occurs twice in the prompt and its continuation. Default 0, for no such rule.
  std::optional<int> no_repeat_ngram{};
  /// Where one text repeats a part of itself or of its prompt, checks several tokens in a pass. The text is the same.
  bool draft = true;
};

struct Continuation {
  enum class Finish { length, end_token, stop_string };
  std::string text;
  /// Without the end token. With a stop string, they go on to the token that completed it.
  std::vector<Token> ids;
  Finish finish = Finish::length;
  std::vector<std::string> warnings;
  /// Tokens of the prompt that were not read again, because a Chat had them in its KV cache.
  int cached_tokens = 0;
};

struct ScoredToken {
  /// A token's own text, with the bytes of a partial character as `\xNN`; or the name of a class.
  std::string text;
  Token id = 0;
  /// NaN for the output of a regression.
  double log_probability = 0;
  /// These two are filled for a prediction. The score is what the pipeline of `transformers` gives: the probability,
  /// which is a sigmoid for several labels or a single class, or for a regression the logit itself.
  double logit = 0;
  double score = 0;
};

struct TextScore {
  /// The natural logarithm of the text's probability, after the model's start token or else its end-of-text token.
  double log_probability = 0;
  /// Those that `encode` gives. One that is not scored has a `log_probability` of 0.
  std::vector<ScoredToken> tokens;
  /// How many are scored: all, or all but the first if that is the start token or the model has none.
  int scored = 0;
};

struct PerplexityOptions {
  /// Tokens in a window; 0 means the model's context, or 2,048 if that is less.
  int context = 0;
  /// From the start of one window to the next; 0 means `context`. Each token is predicted once.
  int stride = 0;
  /// Told now and then, on the calling thread, what share is done.
  std::function<void(double)> on_progress{};
};

struct Perplexity {
  double loss = 0;  ///< in nats for each predicted token
  double perplexity = 0;
  double bits_per_byte = 0;
  std::int64_t tokens = 0;  ///< that were predicted
};

struct Prediction {
  /// Of the token at which it was made.
  int position = 0;
  /// Best first.
  std::vector<ScoredToken> top;
};

/// A stretch of text that a tagger has found.
struct Entity {
  std::string label, text;
  /// Its first byte in the text, and the one after its last.
  std::size_t begin = 0, end = 0;
  /// The mean probability of its words' tags.
  double score = 0;
};

struct Predictions {
  std::vector<std::string> tokens;
  std::vector<Token> ids;
  /// One for the next token, for each mask, for the text's class or for each token's.
  std::vector<Prediction> predictions;
  /// Of a classifier: the likeliest class, or if it gives several labels each one whose score is above a half.
  std::vector<ScoredToken> labels{};
  /// Of a tagger. A word has the tag of its first token.
  std::vector<Entity> entities{};
};

struct EmbedOptions {
  /// Chooses among the model's prompts.
  enum class Role { any, query, document } role = Role::any;
  /// Goes before each text, in place of the model's prompt.
  std::optional<std::string> prompt{};
};

struct TextEmbedding {
  std::vector<float> values;
  /// The text is longer than the model's limit, and the embedding is that of its start.
  bool truncated = false;
};

/// Continuations of one text, of which a language model finds one the likeliest.
struct MultipleChoice {
  /// It may be empty.
  std::string context;
  /// Each is put right after the context, so it brings its own space.
  std::vector<std::string> choices;
};

/// A text, and for an encoder perhaps a second one.
struct TextOrPair {
  TextOrPair(std::string_view first, std::optional<std::string_view> second = {}) : text(first), pair(second) {}
  TextOrPair(const std::string& first) : text(first) {}
  TextOrPair(const char* first) : text(first) {}

  std::string text;
  std::optional<std::string> pair;
};

namespace detail {
struct ChatState;
}

/// A handle on a loaded decoder or encoder: copies share it, and any number of threads may call at once. Text is UTF-8,
/// and gets the special tokens that the model's tokenizer adds. Options that cannot work throw UsageError, and other
/// faults Error. <heed/pretrained.hpp> gives the typed model behind it.
class TextModel {
 public:
  /// `model` is a heed or Hugging Face folder, or the hub name of a model that has been pulled.
  explicit TextModel(const std::string& model, const LoadOptions& options = {});
  explicit TextModel(std::shared_ptr<const detail::LoadedModel> model) : model_(std::move(model)) {}

  /// A classifier or a tagger reads a long text in windows. For any other model it must fit the context.
  Predictions predict(const TextOrPair& input, int top = 5) const;
  /// Many texts in one call run faster than one by one.
  std::vector<Predictions> predict(std::span<const TextOrPair> inputs, int top = 5) const;

  /// For an encoder: a vector for each text, by the pooling, prompts and length of a sentence-transformers folder. Any
  /// other encoder gives the mean of its last states.
  std::vector<TextEmbedding> embed(std::span<const std::string> texts, const EmbedOptions& options = {}) const;

  /// Fills `source`, and `decoder` or `encoder`; query `i` is the position of `source[i]`. Of the options it reads
  /// `norms` and `layers`. The text must fit the context.
  AttentionMaps attention(const TextOrPair& input, const AttendOptions& options = {}) const;

  /// The ids that the model is given for a text.
  std::vector<Token> encode(const TextOrPair& input) const;

  /// Switches heads off, for this handle and its later copies.
  void ablate(std::vector<HeadId> heads);
  /// Likewise ablates or steers anything else. Throws UsageError for a site that the model lacks.
  void intervene(std::vector<Intervention> interventions);

  /// `decoder` or `encoder`.
  AttentionKind kind() const;
  int layers() const;
  /// In each layer.
  int heads() const;
  /// The most tokens that it reads at once.
  int context() const;
  /// About settings in the model's files that would change its text, and that heed does not apply.
  const std::vector<std::string>& warnings() const;

 protected:
  friend class detail::ConditionedModel;
  std::shared_ptr<const detail::LoadedModel> model_;
  Conditions conditions_;
};

/// A decoder, such as GPT-2, Llama, or what `heed train --text` makes.
class LanguageModel : public TextModel {
 public:
  explicit LanguageModel(const std::string& model, const LoadOptions& options = {});
  /// Throws UsageError for an encoder.
  explicit LanguageModel(const TextModel& model);

  /// Generates and scores with the mean of the models' probabilities for each token. They need one vocabulary, and may
  /// differ in shape. The defaults, predictions and attention are the first model's, and no head can be switched off.
  static LanguageModel ensemble(const std::vector<std::string>& models, const LoadOptions& options = {});

  /// `samples` results for each prompt, in order. Once the context is full, it goes on from the last three quarters.
  std::vector<Continuation> generate(std::span<const std::string> prompts, const GenerateOptions& options = {}) const;
  /// The first sample.
  Continuation generate(std::string_view prompt, const GenerateOptions& options = {}) const;

  /// A text that is longer than the context is read in windows that overlap by half.
  TextScore score(std::string_view text) const;
  std::vector<TextScore> score(std::span<const std::string> texts) const;

  /// For each question, the log probability of each choice after the context, which is computed once for them all.
  std::vector<std::vector<double>> score(std::span<const MultipleChoice> questions) const;

  /// Each document is read apart from the others.
  Perplexity perplexity(std::span<const std::string> documents, const PerplexityOptions& options = {}) const;
};

/// A conversation in the model's own chat template. It keeps its KV cache from turn to turn. When the context is full,
/// the oldest turns go and the system message stays.
class Chat {
 public:
  /// Throws Error if the model has no template, or one that heed cannot render.
  explicit Chat(const LanguageModel& model, const std::optional<std::string>& system = {});
  Chat(Chat&&) noexcept;
  Chat& operator=(Chat&&) noexcept;
  ~Chat();

  Continuation reply(std::string_view message, const GenerateOptions& options = {});

 private:
  std::unique_ptr<detail::ChatState> state_;
};

}  // namespace heed
