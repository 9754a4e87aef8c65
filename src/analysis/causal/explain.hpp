// Why a model of any family predicts what it does.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/causal/explanation.hpp"
#include "inference/text/prompt.hpp"

namespace heed::inspect {

using inference::Prompt;

/// A class by its name, `id:N`, or text that is one token, or several of those with `|` between them; and perhaps
/// another to compare it with.
struct Answer {
  std::string text;
  std::optional<std::string> versus{};
  /// By default the probability if there is a set, and else the logit.
  std::optional<Metric> metric{};
};

bool is_set(const LoadedModel& model, const std::string& answer);

/// The metric of `answer` at a position, less that of `versus`.
struct Output {
  int position = 0;
  Tokens answer{}, versus{};
  Metric metric = Metric::logit;
};

/// An answer before the model has said whether its words have a space before them.
class SpelledAnswer {
 public:
  /// At the prompt's one prediction. Throws UsageError if the prompt has several, or if the model has no such token.
  SpelledAnswer(const LoadedModel& model, const Prompt& prompt, const Answer& answer);

  int position() const { return position_; }
  bool is_ambiguous() const;
  /// With the likelier spellings. `logits` may be empty unless it is ambiguous.
  Output resolved(std::span<const float> logits) const;

 private:
  int position_;
  Metric metric_;
  /// For each member of a set: its token, or those with and without a space.
  std::vector<Tokens> answer_, versus_;
};

/// The two steps in one, which may take a pass.
Output output_of(const ConditionedModel& model, const Prompt& prompt, const Answer& answer);
Compared described(const LoadedModel& model, const Output& output);

/// The logit lens (nostalgebraist 2020): for each layer, what the model would predict if that were its last.
std::vector<Predictions> lens(const ConditionedModel& model, const Prompt& prompt, int top);

/// Direct logit attribution, which splits an output among the terms of the residual stream. For that, each norm's scale
/// is held at what it was, and so is the ratio of output to input in the activation of an encoder's head.
Explanation direct_shares(const ConditionedModel& model, const Prompt& prompt, const Output& output);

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

/// What each token adds to an output.
struct TokenAttribution : Behaviour {
  AttentionMaps described{};
  std::vector<float> scores{};  ///< one for each token of `described.source`
  double value = 0;
  /// The output when each token of the text is `baseline_token`.
  double baseline = 0;
  std::string baseline_token{};
};

/// Integrated gradients (Sundararajan et al. 2017), with up to 512 steps to make the scores add up to the change from
/// the baseline within 1%. Without an answer it explains the likeliest. Throws Error if they stay 5% off.
TokenAttribution integrated_gradients(const ConditionedModel& model, const Prompt& prompt,
                                      const std::optional<Answer>& answer);

}  // namespace heed::inspect
