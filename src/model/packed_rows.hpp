// Texts of any lengths as the packed input of one stack.
#pragma once

#include <heed/models/pass.hpp>

#include "model/config.hpp"
#include "support/token.hpp"

namespace heed::model {

using namespace axes;
using namespace models;

using Rows = std::span<const std::span<const Token>>;

struct PackedRows {
  /// For an encoder. `types` is empty, or has a type for each token.
  explicit PackedRows(Rows rows, Rows types = {}) : PackedRows(rows, types, {}) {}
  /// For a decoder: the start that a row has in common with the row before is computed once.
  static PackedRows sharing_prefixes(Rows rows);
  /// With `shared` as for `nn::Sequences`.
  PackedRows(Rows rows, Rows types, const std::vector<Index>& shared);

  std::vector<Index> lengths;
  nn::Sequences sequences;
  TokenIds<Seq> tokens;
  std::optional<TokenIds<Seq>> types;
};

/// How many tokens of `row` need not be computed after `before`.
Index shared_prefix(std::span<const Token> before, std::span<const Token> row);

/// Values as one row of a batch.
TokenIds<Seq> as_row(std::span<const Token> values);

/// The states at some places of a packed row.
States<Seq> states_in(const States<Seq>& packed, std::span<const Token> places);

/// A vector for each row. It leaves out the first `skipped[i]` tokens of row `i`, unless it takes just one token.
Var<float, Batch, Model> pooled(const States<Seq>& packed, const PackedRows& rows, Pooling pooling,
                                std::span<const Token> skipped);

/// Each row scaled to a length of 1.
Var<float, Batch, Model> unit_length(const Var<float, Batch, Model>& vectors);

}  // namespace heed::model
