// One call's translations: its options settled against the model's defaults, and run over batches.
#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "inference/loaded_model.hpp"

namespace heed::inference {

/// A source that is short enough for the model, and then what was found for it.
struct Segment {
  Tokens source{};
  int max_length = 1;
  std::uint64_t key = 0;  ///< selects the random draws
  /// If set, told on the calling thread what the first translation will begin with. The segment must then run alone.
  std::function<void(std::string_view)> on_text{};
  std::vector<Found> found{};

  /// The last stands in for those that are lacking.
  const Found& ranked(std::size_t rank) const { return found[std::min(rank, found.size() - 1)]; }
};

class TranslationJob {
 public:
  /// Throws UsageError. Both must outlive this.
  TranslationJob(const ConditionedModel& model, const SearchOptions& options);

  const ConditionedModel& model() const { return model_; }

  /// The prefix for each segment of `line`, which includes a leading `>>deu<<` that is taken off it.
  std::string take_prefix(std::string_view& line) const;
  /// The length of a prefix such as T5's "translate English to German: " that the line itself starts with, or 0.
  std::size_t typed_prefix(std::string_view line) const;
  /// The most tokens in a segment.
  std::size_t source_limit() const;
  bool fits(std::string_view text) const { return model_->tokenizers.source->encode(text).size() <= source_limit(); }

  /// `text` includes the prefix. It is segment number `part` of the call's sentence number `sentence`.
  Segment make_segment(std::string_view text, std::size_t sentence, std::size_t part) const;

  /// Fills `found`.
  void run(std::span<Segment* const> segments, bool reports_progress = true) const;

  /// The tokens of a translation's text.
  Tokens without_end(const Found& found) const;

  /// Hypothesis `i` of a line has `text_of(i)`, up to any stop string, and sums up hypothesis `i` of each segment.
  Translation join(std::span<const Segment* const> segments,
                   const std::function<std::string(std::size_t)>& text_of) const;

 private:
  std::size_t batch_sentences(std::size_t segments) const;
  void run_batch(std::span<Segment* const> segments, std::span<const std::size_t> batch) const;
  std::string settled_text(std::span<const Token> tokens) const;

  const ConditionedModel& model_;
  const SearchOptions& options_;
  SearchSettings settings_;
  int samples_ = 1;  ///< goals for each segment
};

}  // namespace heed::inference
