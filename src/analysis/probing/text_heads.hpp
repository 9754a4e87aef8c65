// What the heads of one stack do on plain text.
#pragma once

#include <heed/language_model.hpp>

#include "render/head_report.hpp"
#include "support/errors.hpp"

namespace heed::probing {

struct TextHeadOptions {
  /// Whether to switch each head of a language model off.
  bool losses = true;
  /// Otherwise it reads a sample from the start, and measures the loss on as much of that as takes some seconds.
  bool all_text = false;
  Warn warn{};
  std::function<void(double fraction, std::string_view status)> on_progress{};
};

/// `next_text` gives a text and its place, for messages, or false at the end.
using NextText = std::function<bool(std::string& text, std::string& place)>;

/// A language model reads a long text in windows, and is also given random tokens of the text twice over.
inspect::HeadReport profile_heads(const TextModel& model, const NextText& next_text, const TextHeadOptions& options);

}  // namespace heed::probing
