// The windows of tokens that each update trains on.
#pragma once

#include <memory>
#include <vector>

#include "train/objective.hpp"
#include "train/tasks/language/spool.hpp"

namespace heed {

// A spool of tokens keeps two flags in bits that no id has.
inline constexpr Token starts_document_flag = 1 << 30;
inline constexpr Token not_predicted_flag = 1 << 29;
inline Token without_flags(Token token) { return token & (not_predicted_flag - 1); }

enum class Packing {
  /// The tokens form a ring, which each epoch cuts into windows from another place. There must be more tokens than a
  /// window holds.
  ring,
  /// A window holds as many whole documents as fit, so that an answer is never parted from its question unless the two
  /// are longer than a window.
  whole_documents,
};

/// Each epoch takes the windows in another order.
class Windows {
 public:
  Windows(std::unique_ptr<Spool> tokens, Packing packing, std::int64_t context, std::uint64_t seed);

  std::int64_t tokens() const { return static_cast<std::int64_t>(tokens_->size() / sizeof(Token)); }
  std::int64_t in_epoch() const { return packing_ == Packing::ring ? tokens() / context_ : std::ssize(packed_); }

  /// Those from number `first` on, counted through all epochs. Each has three sequences of `context` + 1: its tokens,
  /// the same with -1 for those that are not to be predicted, and the number of the document of each.
  Examples take(std::int64_t first, std::int64_t count);

 private:
  struct Stretch {
    std::int64_t start, end;
  };

  void pack_documents();

  std::unique_ptr<Spool> tokens_;
  Packing packing_;
  std::int64_t context_;
  std::uint64_t seed_;
  std::vector<Stretch> packed_;
  std::int64_t epoch_ = -1, shift_ = 0;
  std::vector<std::uint32_t> order_;
};

}  // namespace heed
