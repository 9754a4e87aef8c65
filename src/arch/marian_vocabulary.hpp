// A model's vocabularies, embeddings and output layer, arranged as MarianMT has them.
#pragma once

#include <string>
#include <vector>

#include "model/stored_model.hpp"

namespace heed {

/// One vocabulary for both sides, since CTranslate2's converter reads no other kind: the target's pieces in their
/// order, then those that only the source has, then `<pad>`, which that converter expects last.
struct MarianVocabulary {
  explicit MarianVocabulary(const StoredModel& model);

  /// The id here of a token of the target.
  Token id_of(Token target) const;
  Token padding() const { return static_cast<Token>(pieces.size()) - 1; }

  std::vector<std::string> pieces;
  /// For each piece, its token on that side, or -1.
  Tokens source_tokens;
  Tokens target_tokens;
};

struct MarianTables {
  WeightMap tensors;  ///< under MarianMTModel's names
  bool tied = true;   ///< its `tie_word_embeddings`
};

/// Gives every token the probability that it has in `model`. The padding token's row is the decoder's first input,
/// unless the model has a start token.
MarianTables marian_tables(const StoredModel& model, const MarianVocabulary& vocabulary);

}  // namespace heed
