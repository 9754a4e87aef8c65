#include "model/transformer.hpp"

template class heed::models::EncoderDecoder<float>;

namespace heed::model {
namespace {

using Sentences = std::span<const std::span<const Token>>;

/// Each sentence moved right by `shift`, and cut to its own length.
template <class Along>
TokenIds<Along> padded(Sentences sentences, Token padding, std::size_t shift = 0) {
  std::size_t longest = 0;
  for (const auto& sentence : sentences) longest = std::max(longest, sentence.size());
  std::vector<Token> tokens(sentences.size() * longest, padding);
  for (std::size_t row = 0; row < sentences.size(); ++row) {
    for (std::size_t i = shift; i < sentences[row].size(); ++i) tokens[row * longest + i] = sentences[row][i - shift];
  }
  return TokenIds<Along>::from(tokens, Batch(sentences.size()), Along(longest));
}

}  // namespace

SourceBatch pad(Sentences sources) {
  const auto tokens = padded<Source>(sources, -1);
  const auto mask = tokens != -1;
  return {where(mask, tokens, 0), mask};
}

PairBatch pad(std::span<const TokenPair> pairs) {
  std::vector<std::span<const Token>> sources;
  std::vector<std::span<const Token>> targets;
  for (const TokenPair& pair : pairs) {
    sources.push_back(pair.source);
    targets.push_back(pair.target);
  }
  return {pad(sources), padded<Target>(targets, 0, 1), padded<Target>(targets, nn::OutputLayer<Model, Vocab>::ignored)};
}

States<Target> teacher_forced(const Transformer& model, const PairBatch& batch, nn::Dropout* dropout,
                              PairProbes* probes) {
  const auto memory =
      model.encode(batch.source.tokens,
                   {.mask = batch.source.mask, .dropout = dropout, .probes = probes ? &probes->encoder : nullptr});
  return model.decode(batch.previous, memory, {.dropout = dropout, .probes = probes ? &probes->decoder : nullptr});
}

}  // namespace heed::model
