// Why a model of any family predicts what it does.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/explanation.hpp"
#include "inference/text/prompt.hpp"

namespace heed::inspect {

using inference::Prompt;

/// A class by its name, `id:N`, or text that is one token; and perhaps another to compare it with.
struct Answer {
  std::string text;
  std::optional<std::string> versus{};
};

/// The logit of `answer` at a position, less that of `versus`.
struct Output {
  int position = 0;
  Token answer = 0;
  std::optional<Token> versus{};
};

/// At the prompt's one prediction. A word is one token with or without a space before it, whichever is likelier there.
/// Throws UsageError if the prompt has several predictions, or if the model has no such token.
Output output_of(const ConditionedModel& model, const Prompt& prompt, const Answer& answer);

/// The logit lens (nostalgebraist 2020): for each layer, what the model would predict if that were its last.
std::vector<Predictions> lens(const ConditionedModel& model, const Prompt& prompt, int top);

/// Direct logit attribution, which splits an output among the terms of the residual stream. For that, each norm's scale
/// is held at what it was, and so is the ratio of output to input in the activation of an encoder's head.
Explanation direct_shares(const ConditionedModel& model, const Prompt& prompt, const Output& output);

/// Fills `against`, and each head's `patched`: activation patching, one head at a time and at all positions. Throws
/// Error unless the prompts have as many tokens.
void patch_heads(const ConditionedModel& model, const Prompt& prompt, const Prompt& other, const Output& output,
                 Explanation& explanation);

/// Which outputs a gradient is taken of. By default they are the given tokens and the likeliest predictions.
struct GradientOptions {
  /// Just this one.
  std::optional<Answer> answer{};
  /// Just those of this word, as for `find_word`.
  std::optional<std::string> word{};
  /// An encoder-decoder's second text is the start of a translation, whose next token is the one output.
  bool unfinished = false;
  OnProgress on_progress{};
};

/// Gradient times input, in the form of `gradient_maps`: the dot product of each source token's embedding and each
/// output's gradient there.
AttentionMaps gradient_times_input(const ConditionedModel& model, const Prompt& prompt, const GradientOptions& options);

}  // namespace heed::inspect
