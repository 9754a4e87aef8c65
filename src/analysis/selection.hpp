// Which layers and heads to show, and the most informative ones when the user names none.
#pragma once

#include <vector>

#include "analysis/view.hpp"

namespace heed::inspect {

enum class How { automatic, one, each, mean };

/// Which layers, or which heads.
struct Pick {
  How how = How::automatic;
  Index index = 0;  ///< for `one`

  std::optional<Index> only() const { return how == How::one ? std::optional(index) : std::nullopt; }
  bool operator==(const Pick&) const = default;
};

/// The mean of the layers goes only with the mean of the heads.
struct HeadSelection {
  Pick layer;
  Pick head;
};

/// How well a map's rows tell the keys apart, in bits: the mutual information of query and key, times the share of the
/// weight that is off special tokens. A map that is flat, or whose rows all look at the same key, scores 0. In one
/// stack, weight on the token itself or on a decoder's first token counts for nothing, and on a neighbour a quarter.
double information_of(const HeatMap& weights, const AttentionView& view);

/// Throws UsageError for a layer or head that is not among so many.
void check_selection(const HeadSelection& selection, AttentionKind kind, Index layers, Index heads);

/// Decides what `selection` leaves open. Once layers are named, an open head means the mean; otherwise the choice is
/// the map with the most information, which for cross-attention is sought in the upper half of the layers.
HeadSelection resolve(const AttentionView& view, HeadSelection selection);

/// The heads in order of their weight from one word to another: a word's columns are added and its rows averaged.
struct HeadRanking {
  struct Entry {
    HeadId id;
    float weight = 0;
  };
  std::string from, to;
  TokenRange queries, keys;
  std::vector<Entry> heads;

  HeadSelection best() const { return {{How::one, heads.front().id.layer}, {How::one, heads.front().id.head}}; }
};

/// The words are as for `find_word`. Throws UsageError if the first cannot see the second.
HeadRanking rank_heads(const AttentionView& view, const std::string& from, const std::string& to,
                       const Pick& layer = {});

/// The single picks that `pick` stands for, among so many.
std::vector<Pick> expanded(const Pick& pick, Index count);

/// The map of a single pick of each.
HeatMap selected(const AttentionView& view, const Pick& layer, const Pick& head);

}  // namespace heed::inspect
