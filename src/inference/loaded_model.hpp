// A model of any family, ready to run: what the copies of a Translator or a TextModel share.
#pragma once

#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <heed/language_model.hpp>

#include "inference/search/search.hpp"
#include "inference/workers.hpp"
#include "model/stored_model.hpp"
#include "support/chat_message.hpp"
#include "tokenize/tokenizer.hpp"

namespace heed {
namespace inference {
class Network;
}

namespace detail {

class LoadedModel : public Workers {
 public:
  /// Each of `names` is a folder or a hub name, and several are an ensemble. Throws UsageError if one is not of a
  /// `suited` family, or if they do not fit together.
  LoadedModel(std::span<const std::string> names, std::initializer_list<Family> suited, const LoadOptions& options);
  /// From a model in memory.
  LoadedModel(const StoredModel& model, const LoadOptions& options);
  /// The same on the threads of `pool`, which must outlive it.
  LoadedModel(const StoredModel& model, ThreadPool& pool, const LoadOptions& options);

  /// Of an ensemble, the first.
  const inference::Network& network() const { return *networks.front(); }
  bool translates() const { return config.family == Family::encoder_decoder; }

  std::vector<AttentionKind> kinds() const { return attention_kinds_of(config.family); }
  int layers(AttentionKind kind) const;
  /// The kind of self-attention in the stack that has the output layer.
  AttentionKind last_stack() const;
  /// The most tokens that it reads at once, on each side; and the most whose attention it records.
  int context() const;
  int recorded_context() const;
  /// The heads of a site's activations, and the features of each. Throws UsageError for a site that the model lacks.
  std::pair<int, int> shape_at(const ProbeSite& site) const;

  std::string name;  ///< for messages
  ModelConfig config;
  GenerationDefaults generation;
  /// What a search starts from, before the options of a call.
  inference::SearchSettings search;
  SamplingDefaults sampling;  ///< of a decoder
  EmbeddingSettings embedding;
  std::vector<std::string> labels, text_columns, label_columns, warnings;
  Tokenizers tokenizers;
  /// The target's, which for a model of one stack is the only one.
  std::shared_ptr<const PipelineTokenizer> tokenizer;
  Precision precision;
  std::vector<std::shared_ptr<const inference::Network>> networks;

 private:
  void add_network(const StoredModel& model, const LoadOptions& options);
  void take_settings(const StoredModel& model);
};

/// A loaded model with what one call does to it and to its input.
class ConditionedModel {
 public:
  /// Throws UsageError for a head or a site that the model lacks.
  explicit ConditionedModel(std::shared_ptr<const LoadedModel> model, const Conditions& conditions = {});
  ConditionedModel(const Translator& translator, const Conditions& conditions)
      : ConditionedModel(translator.model_, conditions) {}
  explicit ConditionedModel(const TextModel& model) : ConditionedModel(model.model_, model.conditions_) {}

  const LoadedModel& operator*() const { return *model_; }
  const LoadedModel* operator->() const { return model_.get(); }

  /// Empty, or ending in a space.
  const std::string& prefix() const { return prefix_; }
  const Conditions& conditions() const { return conditions_; }

  /// The same model under other conditions.
  ConditionedModel under(const Conditions& conditions) const {
    ConditionedModel other(model_, conditions);
    other.chat = chat;
    return other;
  }

  /// If set, a prompt is the user's turn of a conversation that starts with these messages, and its second text is the
  /// start of the reply.
  std::optional<std::vector<ChatMessage>> chat;

  /// The model's own, unless the prefix asks a model of many tasks, such as T5, to translate.
  Purpose purpose() const;

  /// For decoding, under the model's Workers.
  std::shared_ptr<inference::Stepper> stepper() const;

 private:
  std::shared_ptr<const LoadedModel> model_;
  std::string prefix_;
  Conditions conditions_;
};

}  // namespace detail

using detail::ConditionedModel;
using detail::LoadedModel;

}  // namespace heed
