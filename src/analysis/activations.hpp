// A model's activations on many texts: one text after another, or their mean.
#pragma once

#include <functional>
#include <map>

#include "inference/text/prompt.hpp"

namespace heed::inspect {

/// Gives the next prompt, or false at the end. A prompt without tokens stands for a blank line.
using NextPrompt = std::function<bool(inference::Prompt&)>;

/// For each site, `[position][head][feature]`.
using TakeActivations = std::function<void(const inference::Prompt&, std::span<const std::vector<float>>)>;

/// In order and on this thread. It holds a few thousand tokens at a time, and runs no layer after the last site.
void for_each_activations(const ConditionedModel& model, std::span<const ProbeSite> sites, const NextPrompt& next,
                          const TakeActivations& take);

/// The tokens along which a site's activations lie.
Tokens tokens_at(const LoadedModel& model, const ProbeSite& site, const inference::Prompt& prompt);

/// What stands for a text.
enum class Summary {
  last,  ///< its last position
  mean,  ///< the mean of its positions. A decoder's first is left out, as its activations dwarf the others
};

/// Of one text's activations, in which a position has `width` numbers.
std::vector<float> summarised(const ProbeSite& site, std::span<const float> activations, std::size_t width,
                              Summary summary);

/// For each site, the mean of the texts' summaries. Throws Error if there is no text.
std::map<ProbeSite, std::vector<float>> mean_activations(const ConditionedModel& model,
                                                         std::span<const ProbeSite> sites, const NextPrompt& next,
                                                         Summary summary);

}  // namespace heed::inspect
