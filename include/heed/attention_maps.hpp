// What a model attended to while it read and wrote one pair of sentences.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace heed {

enum class AttentionKind { encoder, decoder, cross };

/// One attention head. Layers and heads are numbered from 0.
struct HeadId {
  AttentionKind kind = AttentionKind::cross;
  int layer = 0;
  int head = 0;

  bool operator==(const HeadId&) const = default;
};

/// One attention layer. The vectors are row-major.
struct LayerAttention {
  std::size_t heads = 0;
  std::size_t queries = 0;
  std::size_t keys = 0;
  /// `[head][query][key]`: the weights that the model used. Each row sums to 1.
  std::vector<float> weights;
  /// `[head][key]`: the length of the key's value after the output projection. Empty unless norms were asked for.
  std::vector<float> value_norms;
  /// `[query][key]`: the length of what the key adds to the query's output through all heads together. Empty unless
  /// norms were asked for.
  std::vector<float> contributions;

  float weight(std::size_t head, std::size_t query, std::size_t key) const {
    return weights[(head * queries + query) * keys + key];
  }
};

struct AttendedToken {
  /// As the tokenizer spells it; a subword that starts a word begins with "▁".
  std::string text;
  /// Which white-space word of the sentence it belongs to, from 0; -1 for the end token and for a prefix.
  int word = -1;
  int id = -1;
  /// For a model of one stack: the bytes of `source_text` that it stands for. The tokens of one character share them.
  std::size_t begin = 0;
  std::size_t end = 0;
};

/// Both token lists include the end token. Query `i` of `decoder` and `cross` is the step that predicts `target[i]`;
/// decoder key `j` is the input of step `j`, so key 0 is the start.
/// A model of one stack has no `target`, and its queries and keys are the positions of `source`.
struct AttentionMaps {
  std::string source_text;
  std::string target_text;
  std::vector<AttendedToken> source;
  std::vector<AttendedToken> target;
  std::vector<LayerAttention> encoder;
  std::vector<LayerAttention> decoder;
  std::vector<LayerAttention> cross;
  /// The model's own translation reached the length limit, so the end token is not its choice.
  bool cut_short = false;

  const std::vector<LayerAttention>& layers(AttentionKind kind) const {
    return kind == AttentionKind::encoder ? encoder : kind == AttentionKind::decoder ? decoder : cross;
  }
};

}  // namespace heed
