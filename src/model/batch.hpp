// Sentences of any lengths as padded tensors.
#pragma once

#include "model/transformer.hpp"

namespace heed::model {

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

/// The decoder's states when it is fed the true target.
States<Target> teacher_forced(const Transformer& model, const PairBatch& batch, Pass& pass);

}  // namespace heed::model
