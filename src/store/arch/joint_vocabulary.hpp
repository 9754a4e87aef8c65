// A model's vocabularies, embeddings and output layer, arranged as MarianMT, Pegasus and BART have them.
#pragma once

#include "model/stored_model.hpp"
#include "tokenize/tokenizer.hpp"

namespace heed {

/// One vocabulary for both sides, since CTranslate2's converter reads no other kind. A tokenizer.json keeps its ids.
/// SentencePiece models become MarianMT's tokenizer: the target's pieces in their order, then those that only the
/// source has, then `<pad>`, which that converter expects last.
struct JointVocabulary {
  /// A format without an output bias cannot keep a new token from being output, so there the unknown token pads.
  JointVocabulary(const StoredModel& model, int max_length, bool has_output_bias = true);

  /// The id here of a token of the target.
  Token id_of(Token target) const;

  /// For each id here, its token on that side, or -1.
  Tokens source_tokens;
  Tokens target_tokens;
  Token padding = 0;
  TokenizerFiles files;
};

struct JointTables {
  WeightMap tensors;  ///< under the names that `transformers` gives them
  bool tied = true;   ///< its `tie_word_embeddings`
};

/// Gives every token the probability that it has in `model`. The padding token's row is the decoder's first input,
/// unless the model has a start token. Without `has_sharing_key`, one setting ties all tables or none.
JointTables joint_tables(const StoredModel& model, const JointVocabulary& vocabulary, bool has_sharing_key);

}  // namespace heed
