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

using Side = std::span<const Token> TokenPair::*;

nn::Sequences sequences_of(std::span<const TokenPair> pairs, Side side) {
  std::vector<Index> lengths;
  for (const TokenPair& pair : pairs) lengths.push_back(std::ssize(pair.*side));
  return nn::Sequences(lengths);
}

/// Each sentence moved right by `shift`, and cut to its own length.
template <class Along>
TokenIds<Along> end_to_end(std::span<const TokenPair> pairs, Side side, std::size_t shift,
                           const PackedPairs::Blank& blank) {
  std::vector<Token> tokens;
  for (std::size_t pair = 0; pair < pairs.size(); ++pair) {
    const std::span<const Token> sentence = pairs[pair].*side;
    for (std::size_t i = 0; i < sentence.size(); ++i)
      tokens.push_back(i < shift || (blank && blank(pair, side == &TokenPair::source, i)) ? 0 : sentence[i - shift]);
  }
  return TokenIds<Along>::from(tokens, Batch(1), Along(tokens.size()));
}

}  // namespace

PackedPairs::PackedPairs(std::span<const TokenPair> pairs, const Blank& blank)
    : sources(sequences_of(pairs, &TokenPair::source)),
      targets(sequences_of(pairs, &TokenPair::target)),
      source(end_to_end<Source>(pairs, &TokenPair::source, 0, blank)),
      previous(end_to_end<Target>(pairs, &TokenPair::target, 1, blank)),
      next(end_to_end<Target>(pairs, &TokenPair::target, 0, {})) {}

States<Target> teacher_forced(const Transformer& model, const PackedPairs& batch, nn::Dropout* dropout) {
  const auto memory = model.encode(batch.source, {.dropout = dropout, .sequences = &batch.sources});
  return model.decode(batch.previous, memory, {.dropout = dropout, .sequences = &batch.targets});
}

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
