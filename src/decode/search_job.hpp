// One call's search: its options settled against the model's defaults, and run over batches.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "decode/loaded_model.hpp"
#include "decode/search.hpp"

namespace heed {

/// A source that is short enough for the model, and then what was found for it.
struct Segment {
  Tokens source;
  SearchGoal goal;
  std::vector<Found> found{};
};

class SearchJob {
 public:
  /// Throws UsageError. All three must outlive this.
  SearchJob(const detail::LoadedModel& model, const SearchOptions& options, const Conditions& conditions);

  const SearchSettings& settings() const { return settings_; }

  /// `text` includes the prefix. It is segment number `part` of the call's sentence number `sentence`.
  Segment make_segment(std::string_view text, std::size_t sentence, std::size_t part) const;

  /// Fills `found`.
  void run(std::span<Segment* const> segments) const;

 private:
  std::size_t batch_sentences(std::size_t segments) const;
  void run_batch(std::span<Segment* const> segments, std::span<const std::size_t> batch) const;

  const detail::LoadedModel& model_;
  const SearchOptions& options_;
  const Conditions& conditions_;
  SearchSettings settings_;
};

}  // namespace heed
