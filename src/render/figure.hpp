// The maps that one picture shows, with its wording. The terminal and SVG draw the same figure.
#pragma once

#include <limits>
#include <string>
#include <vector>

#include "analysis/selection.hpp"

namespace heed::inspect {

struct Wording {
  std::string title;      ///< "Cross-attention"
  std::string queries;    ///< what a row is
  std::string keys;       ///< what a column is
  std::string measure;    ///< what a colour is
  std::string all_heads;  ///< what a layer's combined map is
};

Wording wording_of(const AttentionView& view);

/// What a panel holds where a query cannot see a key.
inline constexpr float masked_weight = -std::numeric_limits<float>::infinity();

struct Panel {
  std::string name;        ///< "layer 2, head 0"
  std::string short_name;  ///< "L2 H0"
  HeatMap weights;
};

struct Figure {
  Wording wording;
  std::string subtitle;  ///< which maps these are
  AttendedTokens queries;
  AttendedTokens keys;
  /// Panels in one row belong together: the heads of a layer, or the layers.
  std::vector<std::vector<Panel>> rows;
  /// The top of the colour scale: the largest value, rounded up to a tenth.
  float top = 1;
  /// The scale starts at `-top`, and not at 0.
  bool is_signed = false;
  bool has_masked = false;
  bool rests_on_first = false;
  /// The rows and columns of a link that was asked for.
  std::optional<std::pair<TokenRange, TokenRange>> marked{};

  bool is_single() const { return rows.size() == 1 && rows.front().size() == 1; }
};

Figure make_figure(const AttentionView& view, const HeadSelection& selection);
/// Of the best head.
Figure make_figure(const AttentionView& view, const HeadRanking& ranking);

/// A table of numbers in colour. By default it has a row for each layer and a column for each head.
struct Grid {
  std::string title;
  std::string unit{};
  std::vector<std::string> columns{}, rows{};
  std::vector<std::vector<double>> values{};  ///< by row
  std::string column_name = "head", row_name = "layer";

  void add(const HeadId& id, double value);
  bool is_signed() const;
  /// The greatest size of a value, and never 0.
  double largest() const;
  /// In at most four characters for values below 100; empty for one that is small beside the largest.
  std::string written(double value) const;
};

}  // namespace heed::inspect
