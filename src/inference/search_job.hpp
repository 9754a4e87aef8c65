// One call's search: its options settled against the model's defaults, and run over batches.
#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "inference/loaded_model.hpp"
#include "inference/search/search.hpp"

namespace heed {

/// A source that is short enough for the model, and then what was found for it.
struct Segment {
  Tokens source;
  SearchGoal goal;
  std::vector<Found> found{};

  /// The last stands in for those that are lacking.
  const Found& ranked(std::size_t rank) const { return found[std::min(rank, found.size() - 1)]; }
};

class SearchJob {
 public:
  /// Throws UsageError. All three must outlive this.
  SearchJob(const detail::LoadedModel& model, const SearchOptions& options, const Conditions& conditions);

  const detail::LoadedModel& model() const { return model_; }
  const Conditions& conditions() const { return conditions_; }

  /// Empty, or ending in a space.
  const std::string& prefix() const { return prefix_; }
  /// The prefix for each segment of `line`, which includes a leading `>>deu<<` that is taken off it.
  std::string take_prefix(std::string_view& line) const;
  /// The most tokens in a segment.
  std::size_t source_limit() const;
  bool fits(std::string_view text) const { return model_.tokenizers.source->encode(text).size() <= source_limit(); }

  /// `text` includes the prefix. It is segment number `part` of the call's sentence number `sentence`.
  Segment make_segment(std::string_view text, std::size_t sentence, std::size_t part) const;

  /// Fills `found`.
  void run(std::span<Segment* const> segments, bool reports_progress = true) const;

  /// Hypothesis `i` of a line has `text_of(i)`, and sums up hypothesis `i` of each segment.
  Translation join(std::span<const Segment* const> segments,
                   const std::function<std::string(std::size_t)>& text_of) const;

 private:
  std::size_t batch_sentences(std::size_t segments) const;
  void run_batch(std::span<Segment* const> segments, std::span<const std::size_t> batch) const;

  const detail::LoadedModel& model_;
  const SearchOptions& options_;
  const Conditions& conditions_;
  SearchSettings settings_;
  std::string prefix_;
};

}  // namespace heed
