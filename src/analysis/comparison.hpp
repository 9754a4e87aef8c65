// How attention differs between two texts, or between two models.
#pragma once

#include "analysis/view.hpp"

namespace heed::inspect {

struct AttentionDifference {
  struct Entry {
    HeadId id;
    /// The share of a query's weight that moves to other keys, as a mean over the queries.
    float change = 0;
  };

  /// The second's weights less the first's. Tokens that differ have both as their label.
  AttentionView view;
  /// The most changed first.
  std::vector<Entry> heads{};
};

/// If the texts differ in length, what lies between their common start and end counts as one token. Throws Error unless
/// the models have the same layers and heads.
AttentionDifference difference_of(const AttentionMaps& first, const AttentionMaps& second, AttentionKind kind,
                                  const ViewOptions& options);

}  // namespace heed::inspect
