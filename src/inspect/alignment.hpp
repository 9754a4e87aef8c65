// Word alignments from cross-attention.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "inspect/links.hpp"
#include "inspect/stack.hpp"

namespace heed {

struct AlignmentMethod {
  Weighting weighting = Weighting::norm;
  /// Reads a target word at the steps where it is the decoder's input: only there does the model know which word it is.
  bool shifted = true;
};

/// One pair's links, as each layer would draw them.
struct PairLinks {
  std::string source;
  std::string target;
  std::vector<Links> by_layer;
  Links by_mean;  ///< from the mean of the layers
};

/// Links each target word to the source word that it attends to most, special tokens aside.
PairLinks link_words(const AttentionMaps& maps, const AlignmentMethod& method);

/// The layer is chosen on this many pairs from the start of a corpus.
inline constexpr std::size_t layer_sample_size = 1000;

/// For each layer, from 0 to 1, how much its links look like translations, judged by the text alone. A link counts 1 if
/// its words are spelled alike, and otherwise as much as they keep company in the other pairs (Dice's coefficient).
std::vector<double> lexical_support(std::span<const PairLinks> pairs);

/// The layer with the most support. Ties, as in a corpus too small to tell, go to the one nearest a third of the way
/// up.
std::size_t choose_layer(std::span<const PairLinks> pairs);

}  // namespace heed
