// The windows of tokens that each update trains on.
#pragma once

#include <memory>
#include <vector>

#include "train/objective.hpp"
#include "train/tasks/language/spool.hpp"

namespace heed {

/// The tokens form a ring. Each epoch cuts it into windows from another place, and takes those in another order.
class Windows {
 public:
  /// A document starts at each token `end`. There must be more tokens than `context`.
  Windows(std::unique_ptr<Spool> tokens, Token end, std::int64_t context, std::uint64_t seed)
      : tokens_(std::move(tokens)), end_(end), context_(context), seed_(seed) {}

  std::int64_t tokens() const { return static_cast<std::int64_t>(tokens_->size() / sizeof(Token)); }
  std::int64_t in_epoch() const { return tokens() / context_; }

  /// Those from number `first` on, counted through all epochs. Each has two sequences of `context` + 1: its tokens,
  /// and the number of the document of each.
  Examples take(std::int64_t first, std::int64_t count);

 private:
  std::unique_ptr<Spool> tokens_;
  Token end_;
  std::int64_t context_;
  std::uint64_t seed_;
  std::int64_t epoch_ = -1, shift_ = 0;
  std::vector<std::uint32_t> order_;
};

}  // namespace heed
