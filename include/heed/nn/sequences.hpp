// Packed batches: sequences of any lengths end to end in one row.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <heed/autograd.hpp>

namespace heed::nn {

/// Where the sequences of a packed row start. Layers refer to it, so it must outlive their calls, though not the
/// backward pass.
class Sequences {
  using Token = Axis<"token">;

 public:
  /// If `shared` is given, the first `shared[i]` tokens of sequence `i` are those of the sequence before it, and the
  /// row leaves them out. A causal stack then computes such a prefix once. Throws UsageError unless there is a
  /// sequence, and each has a token of its own.
  explicit Sequences(std::span<const Index> lengths, std::span<const Index> shared = {}) : count_(std::ssize(lengths)) {
    if (lengths.empty() || std::ranges::min(lengths) < 1)
      throw UsageError("Sequences: there must be a sequence, and each needs at least one token");
    if (!shared.empty() && shared.size() != lengths.size())
      throw UsageError("Sequences: give the length of the shared prefix for each sequence, or for none");
    longest_ = std::ranges::max(lengths);
    std::vector<std::int32_t> offsets{0}, positions, own;
    for (Index i = 0; i < count_; ++i) {
      const Index prefix = shared.empty() ? 0 : shared[i];
      if (prefix < 0 || prefix >= lengths[i] || prefix > (i == 0 ? 0 : lengths[i - 1]))
        throw UsageError("Sequences: a shared prefix must fit the sequence before, and be shorter than its own");
      starts_.push_back(std::ssize(places_));
      for (Index position = 0; position < prefix; ++position) places_.push_back(place(i - 1, position));
      for (Index position = prefix; position < lengths[i]; ++position) {
        own.push_back(static_cast<std::int32_t>(places_.size()));
        places_.push_back(static_cast<std::int32_t>(positions.size()));
        positions.push_back(static_cast<std::int32_t>(position));
      }
      offsets.push_back(static_cast<std::int32_t>(positions.size()));
    }
    offsets_ = row_of(offsets);
    positions_ = row_of(positions);
    if (own.size() == places_.size()) return;
    whole_ = std::make_shared<const Sequences>(lengths);
    to_whole_ = row_of(places_);
    from_whole_ = row_of(own);
  }

  Index count() const { return count_; }
  Index longest() const { return longest_; }
  /// In the row.
  Index tokens() const { return positions_.size(); }
  /// Where in the row a position of a sequence stands.
  std::int32_t place(Index sequence, Index position) const { return places_.at(starts_.at(sequence) + position); }

  /// The position of each token within its sequence.
  template <PlainAxis Along>
  Tensor<const std::int32_t, Along> positions() const {
    return along<Along>(positions_);
  }

  bool shares_prefixes() const { return whole_ != nullptr; }
  /// The same sequences with every prefix written out, as attention needs them.
  const Sequences& whole() const { return whole_ ? *whole_ : *this; }
  /// From a value for each token of this row, that for each token of `whole()`, and back.
  template <PlainAxis Along, AnyTensor X>
  X to_whole(const X& x) const {
    return whole_ ? select<Along>(x, along<Along>(*to_whole_)) : x;
  }
  template <PlainAxis Along, AnyTensor X>
  X from_whole(const X& x) const {
    return whole_ ? select<Along>(x, along<Along>(*from_whole_)) : x;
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

  static Row row_of(const std::vector<std::int32_t>& values) { return Row::from(values, Token(values.size())); }
  template <class Along>
  static Tensor<const std::int32_t, Along> along(const Row& row) {
    return {detail::Trusted(), detail::raw(row)};
  }

  Index count_, longest_ = 0;
  std::vector<Index> starts_;         ///< of each sequence in `places_`
  std::vector<std::int32_t> places_;  ///< in the row, of each token of the whole sequences
  Row offsets_, positions_;
  std::shared_ptr<const Sequences> whole_;
  std::optional<Row> to_whole_, from_whole_;
};

}  // namespace heed::nn
