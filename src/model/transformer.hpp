// The encoder-decoder of "Attention Is All You Need" (Vaswani et al. 2017). Training and inference both run this.
#pragma once

#include "model/blocks.hpp"
#include "model/positions.hpp"

namespace heed::model {

/// A pile of blocks, with what belongs to the pile as a whole.
template <class Block>
struct Stack {
  std::vector<Block> blocks;
  std::optional<RelativePositions> positions;
  std::optional<nn::LayerNorm<Model>> final_norm;
};

class Transformer {
 public:
  Transformer(const Scope& scope, const ModelConfig& config);

  const ModelConfig& config() const { return config_; }

  Memory encode(const TokenIds<Source>& source, const Mask<Source>& mask, Pass& pass) const;

  /// The states from which `output()` predicts each next token. `previous` is the target shifted right; whatever stands
  /// at position 0 is taken as the start. With a cache, `previous` holds just the positions that follow those in it.
  States<Target> decode(const TokenIds<Target>& previous, const Memory& memory, Pass& pass,
                        DecoderCache* cache = nullptr) const;

  const nn::OutputLayer<Model, Vocab>& output() const { return output_; }

 private:
  template <class Along>
  States<Along> place(States<Along> embedded, Index first, Pass& pass) const;

  ModelConfig config_;
  nn::Embedding<Vocab, Model> target_embedding_, source_embedding_;
  Stack<EncoderBlock> encoder_;
  Stack<DecoderBlock> decoder_;
  nn::OutputLayer<Model, Vocab> output_;
};

}  // namespace heed::model
