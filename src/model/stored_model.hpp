// A model as data: what the store reads and writes.
#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <heed/nn/options.hpp>

#include "device/cpu/quantized_rows.hpp"
#include "model/config.hpp"
#include "support/token.hpp"

namespace heed {

struct StoredTensor {
  std::vector<std::int64_t> shape;
  /// Gives the row-major values, from any thread. It maps or converts them on demand, and letting go of the pointer
  /// gives the memory back, so a model that repacks its weights never holds two copies of them all.
  std::function<std::shared_ptr<const float>()> read;
  /// If set, gives the same values as a quantized file holds them.
  std::function<QuantizedRows()> quantized{};
};

/// By the names of the model's parameters.
using WeightMap = std::map<std::string, StoredTensor>;
/// For matrices, by name: the mean square of each input.
using InputSquares = std::map<std::string, std::vector<float>>;

namespace detail {
class Storage;
}
using StorageMap = std::map<std::string, std::shared_ptr<detail::Storage>>;

class PipelineTokenizer;

/// What an encoder-decoder does.
enum class Purpose {
  unknown,      ///< a heed folder that does not say
  translation,  ///< of one sentence at a time, so a paragraph must be split for it
  other,        ///< such as summaries, answers, labels or inflections, for which the input stays whole
};

/// How a model asks to be run, unless the user says otherwise.
struct GenerationDefaults {
  int beam = 5;
  float length_penalty = 1;     ///< a hypothesis's log probability is divided by its length to this power
  int max_length = 0;           ///< most tokens in an output, end token included; 0 if the model states no limit
  int max_source_length = 256;  ///< most tokens that the model should be given at once, end token included
  Tokens suppressed;            ///< never to be output; they keep their share of the probability
  std::string prefix;           ///< text to put before each source
  int min_length = 0;           ///< fewest tokens before the end token
  int no_repeat_ngram = 0;
  float repetition_penalty = 1;
  Tokens end_tokens;                 ///< if not empty, in place of the tokenizer's
  std::optional<Token> first_token;  ///< opens every output
  std::optional<Token> last_token;   ///< closes an output that reaches its limit
  Purpose purpose = Purpose::unknown;

  bool operator==(const GenerationDefaults&) const = default;
};

/// How a language model asks to be sampled from.
struct SamplingDefaults {
  float temperature = 0.8F;
  int top_k = 0;
  float top_p = 1;
  float repetition_penalty = 1;
  Tokens end_tokens;  ///< beside the tokenizer's own
  float min_p = 0;
  int no_repeat_ngram = 0;
  /// It was published without `do_sample`, so the temperature is heed's own and an export leaves it out.
  bool exports_greedy = false;
  /// That of its published config, for formats that need one where the tokenizer names none.
  std::optional<Token> start_token;
  int max_length = 0, min_length = 0;  ///< in new tokens; 0 if it states none

  bool operator==(const SamplingDefaults&) const = default;
};

/// How an encoder turns a text into one vector.
struct EmbeddingSettings {
  Pooling pooling = Pooling::mean;
  bool normalize = false;
  int max_length = 0;  ///< in tokens; 0 for the model's context
  bool lower_case = false;
  std::string prompt{}, query_prompt{}, document_prompt{};
  bool pools_prompt = true;
  /// Why heed cannot give the embeddings that the folder describes, if it cannot.
  std::string fault{};

  bool operator==(const EmbeddingSettings&) const = default;
};

/// What a run with LoRA has trained, and the model that it left frozen.
struct Adapter {
  std::string base_model;  ///< its folder or hub name
  nn::LoraOptions lora;
  WeightMap base;
  /// The `lora_a` and `lora_b` of each linear map in the blocks, and an encoder's whole head.
  WeightMap trained;
  /// Whether `transformers` can load the base model as it is.
  bool has_published_base = false;
  /// The base's weights as a training run holds them in memory, which its validation need not copy.
  StorageMap in_memory{};
};

struct StoredModel {
  ModelConfig config;
  WeightMap weights;  ///< exactly those of `summarize(config)`
  /// If set, `weights` are this adapter's merged into its base. Whoever changes them must reset it.
  std::optional<Adapter> adapter;
  /// The same object when both sides share one. A tokenizer may have fewer
  /// tokens than the model has rows, as T5's does; the spare rows are among `generation.suppressed`.
  std::shared_ptr<const PipelineTokenizer> source_tokenizer;
  std::shared_ptr<const PipelineTokenizer> target_tokenizer;
  GenerationDefaults generation;    ///< of an encoder-decoder
  SamplingDefaults sampling;        ///< of a decoder
  std::vector<std::string> labels;  ///< of an encoder's classes
  /// The columns that a classifier was trained on: one, or two for pairs. Empty if that is not known.
  std::vector<std::string> text_columns, label_columns;
  /// Of an encoder that was trained to give embeddings, or that has a fault there.
  std::optional<EmbeddingSettings> embedding;
  /// The `model_type` that it was published as, where its layers do not tell.
  std::string published_as;

  // Filled by `open_model` and ignored by `save_model`:
  std::filesystem::path folder;
  std::string format = "heed";        ///< or the `model_type` of an architecture
  std::vector<std::string> warnings;  ///< about settings of its search that heed does not apply
};

/// The most tokens that a side of a pair can have: `limit`, unless a table of positions ends sooner.
inline int longest_side(const ModelConfig& config, int limit) {
  return config.positions == Positions::learned && config.max_positions < limit ? config.max_positions : limit;
}

/// Both throw UsageError if a value is out of range.
void validate(const SamplingDefaults& sampling, const ModelConfig& config);
void validate(const GenerationDefaults& generation, const ModelConfig& config);

}  // namespace heed
