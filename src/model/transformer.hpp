// The public encoder-decoder, compiled once for the library, and sentences of any lengths as its padded input.
#pragma once

#include <heed/models.hpp>

#include "model/config.hpp"
#include "support/token.hpp"

extern template class heed::models::EncoderDecoder<float>;

namespace heed::model {

using namespace axes;
using namespace models;
using Transformer = EncoderDecoder<float>;

struct SourceBatch {
  TokenIds<Source> tokens;
  Mask<Source> mask;
};

struct PairBatch {
  SourceBatch source;
  TokenIds<Target> previous;  ///< the target shifted right
  TokenIds<Target> next;      ///< the target, padded with a value that the output layer ignores
};

SourceBatch pad(std::span<const std::span<const Token>> sources);
PairBatch pad(std::span<const TokenPair> pairs);

/// The sentences of each side end to end in one row, without padding.
struct PackedPairs {
  /// Says whether the model should see token 0 in place of one of its inputs.
  using Blank = std::function<bool(std::size_t pair, bool in_source, std::size_t position)>;
  explicit PackedPairs(std::span<const TokenPair> pairs, const Blank& blank = {});

  nn::Sequences sources, targets;
  TokenIds<Source> source;
  TokenIds<Target> previous;  ///< each target shifted right
  TokenIds<Target> next;
};

struct PairProbes {
  Probes<Source> encoder;
  Probes<Target> decoder;
};

/// The decoder's states when it is fed the true target.
States<Target> teacher_forced(const Transformer& model, const PairBatch& batch, nn::Dropout* dropout = nullptr,
                              PairProbes* probes = nullptr);
States<Target> teacher_forced(const Transformer& model, const PackedPairs& batch, nn::Dropout* dropout = nullptr);

}  // namespace heed::model
