// The maps that one picture shows, with its wording. The terminal and SVG draw the same figure.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "inspect/stack.hpp"

namespace heed {

/// Which layers, or which heads.
struct Pick {
  enum class How { automatic, one, each, mean };
  How how = How::automatic;
  std::size_t index = 0;  ///< for `one`

  bool operator==(const Pick&) const = default;
};

/// The mean of the layers goes only with the mean of the heads.
struct Selection {
  Pick layer;
  Pick head;
};

/// How well a map's rows tell the keys apart, in bits: the mutual information of query and key, times the share of the
/// weight that is off special tokens. A map that is flat, or whose rows all look at the same key, scores 0.
double information_of(const Matrix& map, const Labels& queries, const Labels& keys);

/// Throws UsageError for a layer or head that is not among so many.
void check_selection(const Selection& selection, AttentionKind kind, std::size_t layers, std::size_t heads);

/// Settles what `selection` leaves open. Once layers are named, an open head means the mean; otherwise the choice is
/// the map with the most information, which for cross-attention is sought in the upper half of the layers.
Selection settle(const Stack& stack, Selection selection);

struct Wording {
  std::string title;      ///< "Cross-attention"
  std::string queries;    ///< what a row is
  std::string keys;       ///< what a column is
  std::string measure;    ///< what a colour is
  std::string all_heads;  ///< what a layer's `together` is
};

Wording wording_of(const Stack& stack);

struct Panel {
  std::string name;        ///< "layer 2, head 0"
  std::string short_name;  ///< "L2 H0"
  Matrix map;
};

struct Figure {
  Wording wording;
  std::string subtitle;  ///< which maps these are
  Labels queries;
  Labels keys;
  /// Panels in one row belong together: the heads of a layer, or the layers.
  std::vector<std::vector<Panel>> rows;
  /// The top of the colour scale: the largest value, rounded up to a tenth.
  float top = 1;

  bool is_single() const { return rows.size() == 1 && rows.front().size() == 1; }
};

Figure make_figure(const Stack& stack, const Selection& selection);

}  // namespace heed
