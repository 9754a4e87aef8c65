// What the copies of a TextModel share.
#pragma once

#include <heed/language_model.hpp>

#include "inference/workers.hpp"
#include "model/one_stack.hpp"
#include "model/stored_model.hpp"
#include "tokenize/pipeline/pipeline.hpp"

namespace heed::detail {

struct LoadedTextModel : Workers {
  using Seq = axes::Seq;

  LoadedTextModel(const StoredModel& model, Precision precision, const std::shared_ptr<ThreadPool>& threads);
  LoadedTextModel(const StoredModel& model, WeightSource<float>& weights, std::shared_ptr<ThreadPool> threads);

  static const LoadedTextModel& of(const TextModel& handle) { return *handle.model_; }
  /// Probes that switch off the heads that the handle has ablated.
  static models::Probes<Seq> probes_of(const TextModel& handle);

  /// With the tokenizer's special tokens. For a decoder, an empty text is its start token.
  Encoding encode(const TextOrPair& input, const Warn& warn = {}) const;
  /// The same, but throws TextTooLong for more than `most` tokens.
  Encoding encode_at_most(const TextOrPair& input, int most) const;
  /// Just the text and the tokens.
  AttentionMaps described(const TextOrPair& input, const Encoding& encoding) const;
  /// The last position, each mask, the first for the text's class, or each token's. Throws UsageError if there is none.
  std::vector<int> predicted_positions(const Encoding& text) const;

  /// The last states of rows whose padding comes last, on the calling thread. `pass` gets their mask and types.
  models::States<Seq> states(std::span<const Encoding> rows, models::Pass<Seq> pass) const;
  /// Fills the `decoder` or the `encoder` of `maps`, on the calling thread.
  void record_attention(const Encoding& text, models::Probes<Seq> probes, const AttendOptions& options,
                        AttentionMaps& maps) const;
  /// For each position. An encoder must have a head.
  model::Logits logits(const models::States<Seq>& states) const;
  /// The likeliest of one position's logits, as tokens or classes.
  std::vector<ScoredToken> top(const Tensor<float, axes::Vocab>& logits, int count) const;

  std::string name;  ///< for messages
  ModelConfig config;
  SamplingDefaults sampling;
  std::vector<std::string> labels, warnings;
  std::shared_ptr<const PipelineTokenizer> tokenizer;
  /// It has one of the two.
  std::optional<models::Decoder<>> decoder;
  std::optional<model::EncoderWithHead> encoder;
};

std::vector<ScoredToken> likeliest(const Tensor<float, axes::Vocab>& logits, int count,
                                   const std::function<std::string(Token)>& text_of);

/// Rows of any lengths as one tensor, with the padding after them or before.
models::TokenIds<axes::Seq> padded_rows(std::span<const std::span<const Token>> rows, Token padding,
                                        bool before = false);

}  // namespace heed::detail
