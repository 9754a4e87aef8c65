// One call's search: its options settled against the model's defaults, and run over batches.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "decode/search.hpp"
#include "decode/translator_state.hpp"

namespace heed {

/// A source that is short enough for the model, and then what was found for it.
struct Piece {
  Tokens source;
  SearchGoal goal;
  std::vector<Found> found{};
};

class SearchJob {
 public:
  /// Throws UsageError. All three must outlive this.
  SearchJob(const detail::TranslatorState& state, const SearchOptions& options, const Conditions& conditions);

  const SearchSettings& settings() const { return settings_; }

  /// `text` includes the prefix. It is piece number `part` of the call's sentence number `sentence`.
  Piece make_piece(std::string_view text, std::size_t sentence, std::size_t part) const;

  /// Fills `found`.
  void run(std::span<Piece* const> pieces) const;

 private:
  std::size_t batch_sentences(std::size_t pieces) const;
  void run_batch(std::span<Piece* const> pieces, std::span<const std::size_t> batch) const;

  const detail::TranslatorState& state_;
  const SearchOptions& options_;
  const Conditions& conditions_;
  SearchSettings settings_;
};

}  // namespace heed
