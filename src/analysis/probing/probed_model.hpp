// A model of any family, as a function from a prompt to logits whose probe points are all along one axis.
#pragma once

#include "inference/one_stack/loaded_text_model.hpp"
#include "inference/prepared_weights.hpp"
#include "model/transformer.hpp"

namespace heed::probing {

using axes::Batch, axes::Heads, axes::HeadDim, axes::Model, axes::Query, axes::Seq, axes::Vocab;
using States = models::States<Seq>;
using HeadOutputs = nn::PerHead<float, Query>;

struct Prompt {
  /// The texts and their tokens. A translation ends with a token that is yet to be predicted.
  AttentionMaps described;
  Encoding source;
  /// Where the model predicts something, in the stack that has the output layer. Never empty.
  std::vector<int> positions;

  Index length(AttentionKind kind) const {
    return std::ssize(kind == AttentionKind::encoder || described.target.empty() ? described.source : described.target);
  }
};

/// The logit of `answer` at a position, less that of `versus`.
struct Output {
  int position = 0;
  Token answer = 0;
  std::optional<Token> versus{};
};

/// As in `models::Pass`.
struct StackPass {
  models::Probes<Seq> probes{};
  models::Probe<States> embeddings{};
  std::optional<States> residual{};
  int first_layer = 0;
};

struct Passes {
  StackPass encoder, decoder;

  StackPass& of(AttentionKind kind) { return kind == AttentionKind::encoder ? encoder : decoder; }
  models::AttentionProbes<Seq>& attention(AttentionKind kind, int layer) {
    auto& block = of(kind).probes[layer];
    return kind == AttentionKind::cross ? block.cross_attention : block.self_attention;
  }
};

/// Its weights are plain float32, not packed, so that they can be read and gradients can pass through them.
class ProbedModel : public Workers {
 public:
  /// Throws UsageError if `conditions` switch off a head that the model lacks.
  ProbedModel(const StoredModel& model, const std::string& name, int threads, Conditions conditions);

  const ModelConfig& config() const { return config_; }
  std::vector<AttentionKind> kinds() const;
  int layers(AttentionKind kind) const;
  /// The kind of self-attention in the stack that has the output layer.
  AttentionKind last_stack() const { return kinds().size() == 1 ? kinds().front() : AttentionKind::decoder; }

  /// The second text is an encoder's pair, or the start of a translation. Throws Error if either is too long.
  Prompt prompt(const TextOrPair& input) const;
  /// A class by its name, `id:N`, or text that is one token. With `after_word`, a word gets the space before it if that
  /// makes one token too. Throws UsageError.
  Token token(const std::string& text, bool after_word) const;
  std::string text_of(Token token) const;

  /// The last states of so many copies of the prompt, on the calling thread.
  States states(const Prompt& prompt, Passes passes, Index rows = 1) const;
  model::Logits logits(const States& states) const;
  /// Of one output for each row of the states.
  Var<float, Batch> differences(const States& states, std::span<const Output> outputs) const;
  /// Those of the token embedding alone.
  Tensor<float, Batch, Seq, Model> without_token_types(const Prompt& prompt, const States& embeddings) const;

  /// A parameter, with the axes' sizes. Empty if the model has none of that name.
  template <class... Axes>
  std::optional<Tensor<const float, Axes...>> weight(const std::string& name, Axes... axes) const {
    const float* values = weights_.values(name);
    if (values == nullptr) return std::nullopt;
    return Tensor<const float, Axes...>::borrow(std::span(values, (axes.size() * ...)), axes...);
  }

 private:
  ModelConfig config_;
  Tokenizers tokenizers_;
  Conditions conditions_;
  PreparedWeights weights_;
  /// It has one of the two.
  std::optional<detail::LoadedTextModel> one_stack_;
  std::optional<model::Transformer> translator_;
};

}  // namespace heed::probing
