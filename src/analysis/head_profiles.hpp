// What a model's heads do on a corpus, and how much its loss needs each of them.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "analysis/corpus_attention.hpp"
#include "analysis/head_statistics.hpp"
#include "support/errors.hpp"

namespace heed::inspect {

struct HeadOptions {
  /// The heads to report.
  std::vector<AttentionKind> kinds{};
  /// Whether to switch each of them off, unless the model is an encoder.
  bool losses = true;
  /// Otherwise it reads a sample from the start of plain text, and measures the loss on as much of that as takes some
  /// seconds.
  bool all_text = false;
  Warn warn{};
  std::function<void(double fraction, std::string_view status)> on_progress{};
};

/// Gives a text and its place, for messages, or false at the end.
using NextText = std::function<bool(std::string& text, std::string& place)>;

/// For a model of one stack. A language model reads a long text in windows, and is also given random tokens of the text
/// twice over.
HeadReport profile_heads(const ConditionedModel& model, const NextText& next_text, const HeadOptions& options);

/// For a training log: the highest `induction` and `previous_token` scores of any head of the last stack's
/// self-attention, on random tokens from the start of `texts` that come twice.
std::map<std::string, double> best_head_scores(const ConditionedModel& model, std::span<const std::string> texts);

/// For an encoder-decoder. The report counts the pairs that could be used, and has no heads if there are none.
HeadReport profile_heads(const ConditionedModel& model, std::span<const TextPair> pairs, const CorpusListener& listener,
                         const HeadOptions& options);

}  // namespace heed::inspect
