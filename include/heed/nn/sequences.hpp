// Packed batches: sequences that lie end to end in one row, so that none is padded.
#pragma once

#include <numeric>
#include <vector>

#include <heed/autograd.hpp>

namespace heed::nn {

/// Where the sequences of a packed row start. Layers refer to it, so it must outlive their calls, though not the
/// backward pass.
class Sequences {
  using Token = Axis<"token">;

 public:
  /// Throws UsageError unless there is a sequence, and each has a token.
  explicit Sequences(std::span<const Index> lengths) : count_(std::ssize(lengths)) {
    if (lengths.empty() || std::ranges::min(lengths) < 1)
      throw UsageError("Sequences: there must be a sequence, and each needs at least one token");
    longest_ = std::ranges::max(lengths);
    std::vector<std::int32_t> offsets{0}, positions;
    for (const Index length : lengths) {
      positions.resize(positions.size() + length);
      std::iota(positions.end() - length, positions.end(), 0);
      offsets.push_back(static_cast<std::int32_t>(positions.size()));
    }
    offsets_ = Row::from(offsets, Token(offsets.size()));
    positions_ = Row::from(positions, Token(positions.size()));
  }

  Index count() const { return count_; }
  Index longest() const { return longest_; }
  Index tokens() const { return positions_.size(); }

  /// The position of each token within its sequence.
  template <PlainAxis Along>
  Tensor<const std::int32_t, Along> positions() const {
    return {detail::Trusted(), detail::raw(positions_)};
  }

  /// For jobs: the token at which each sequence starts, and then the end. Throws ShapeError unless `layout` has one
  /// row, whose dimension `dim` holds all the tokens.
  const detail::Array<std::int32_t>& offsets(std::string_view operation, const detail::Layout& layout, int dim) const {
    if (layout.rank() <= dim || layout[0].size != 1 || layout[dim].size != tokens()) {
      throw ShapeError(std::string(operation) + ": packed sequences need a batch of one row, which holds their " +
                       std::to_string(tokens()) + " tokens");
    }
    return detail::raw(offsets_);
  }

 private:
  using Row = Tensor<std::int32_t, Token>;
  Index count_, longest_ = 0;
  Row offsets_, positions_;
};

}  // namespace heed::nn
