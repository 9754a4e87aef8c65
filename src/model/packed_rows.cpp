#include "model/packed_rows.hpp"

namespace heed::model {
namespace {

std::vector<Index> lengths_of(Rows rows) {
  std::vector<Index> lengths;
  for (const auto row : rows) lengths.push_back(std::ssize(row));
  return lengths;
}

TokenIds<Seq> without_prefixes(Rows rows, const std::vector<Index>& shared) {
  Tokens all;
  for (std::size_t i = 0; i < rows.size(); ++i)
    all.insert(all.end(), rows[i].begin() + (shared.empty() ? 0 : shared[i]), rows[i].end());
  return as_row(all);
}

/// The weight of a position in a row of `length` tokens, of which the first `skipped` do not count.
double pooling_weight(Pooling pooling, Index position, Index skipped, Index length) {
  const auto count = static_cast<double>(length - skipped);
  if (pooling == Pooling::cls || pooling == Pooling::last_token)
    return position == (pooling == Pooling::cls ? 0 : length - 1) ? 1 : 0;
  if (position < skipped) return 0;
  if (pooling == Pooling::weighted_mean)
    return 2 * static_cast<double>(position + 1) / (count * static_cast<double>(skipped + 1 + length));
  return 1 / (pooling == Pooling::mean ? count : std::sqrt(count));
}

}  // namespace

PackedRows::PackedRows(Rows rows, Rows row_types, const std::vector<Index>& shared)
    : lengths(lengths_of(rows)), sequences(lengths, shared), tokens(without_prefixes(rows, shared)) {
  if (!row_types.empty()) types = without_prefixes(row_types, shared);
}

PackedRows PackedRows::sharing_prefixes(Rows rows) {
  std::vector<Index> shared(rows.size());
  for (std::size_t i = 1; i < rows.size(); ++i) shared[i] = shared_prefix(rows[i - 1], rows[i]);
  return {rows, {}, shared};
}

Index shared_prefix(std::span<const Token> before, std::span<const Token> row) {
  return std::ranges::mismatch(before, row.first(row.size() - 1)).in1 - before.begin();
}

TokenIds<Seq> as_row(std::span<const Token> values) {
  return TokenIds<Seq>::from(values, Batch(1), Seq(values.size()));
}

States<Seq> states_in(const States<Seq>& packed, std::span<const Token> places) {
  return select<Seq>(packed, as_row(places).at<Batch>(0));
}

Var<float, Batch, Model> pooled(const States<Seq>& packed, const PackedRows& rows, Pooling pooling,
                                std::span<const Token> skipped) {
  const Index count = rows.sequences.count(), tokens = rows.sequences.tokens();
  std::vector<float> weights(count * tokens);
  for (Index row = 0; row < count; ++row) {
    const Index length = rows.lengths[row], first = std::min<Index>(skipped[row], length - 1);
    for (Index i = 0; i < length; ++i)
      weights[row * tokens + rows.sequences.place(row, i)] =
          static_cast<float>(pooling_weight(pooling, i, first, length));
  }
  return einsum<"batch seq, seq model -> batch model">(
      Tensor<float, Batch, Seq>::from(weights, Batch(count), Seq(tokens)), at<Batch>(packed, 0));
}

Var<float, Batch, Model> unit_length(const Var<float, Batch, Model>& vectors) {
  return vectors / sqrt(sum<Model>(vectors * vectors) + 1e-24F);
}

}  // namespace heed::model
