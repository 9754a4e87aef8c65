// Word alignments from cross-attention.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/alignment/links.hpp"
#include "analysis/selection.hpp"

namespace heed::inspect {

/// Where links are read from.
struct Aligner {
  /// Empty for the mean of the layers.
  std::optional<Index> layer{};
  /// Reads a target word at the steps where it is the decoder's input, not those that predict it. Only there does the
  /// model know which word it is, but by then it may be looking for the next.
  bool shifted = true;

  bool operator==(const Aligner&) const = default;
};

/// Each layer at both steps, the likeliest to align well first: shifted, and nearest a third of the way up.
std::vector<Aligner> every_aligner(Index layers);

/// One pair's links, as each of some aligners would draw them.
struct PairLinks {
  std::string source;
  std::string target;
  std::vector<Links> by_aligner;
  /// For each aligner, how well it covers the source: a word counts 1 if it has a link, plus its largest weight.
  std::vector<double> coverage;
};

/// Links each target word to the source word that it attends to most, special tokens aside.
PairLinks link_words(const AttentionMaps& maps, Weighting weighting, std::span<const Aligner> aligners);

/// The aligner is chosen on this many pairs from the start of a corpus.
inline constexpr std::size_t aligner_sample_size = 1000;

/// For each aligner, from 0 to 1, how much its links look like translations, judged by the text alone. A link counts 1
/// if its words are spelled alike, and otherwise as much as they co-occur in the other pairs (Dice's coefficient).
std::vector<double> lexical_support(std::span<const PairLinks> pairs);

/// The index of the aligner with the most support; of equals, the first. A few pairs give little support to any, so the
/// coverage of the mean source word counts too, divided by the root of the number of pairs.
std::size_t choose_aligner(std::span<const PairLinks> pairs);

}  // namespace heed::inspect
