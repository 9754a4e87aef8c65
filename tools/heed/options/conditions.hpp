// The options that change a model's input or its pass: a prefix, a chat template, ablation and steering.
#pragma once

#include "analysis/activations.hpp"
#include "options/command.hpp"

namespace heed::cli {

Option ablate_option();
Option ablate_mean_option();
Option steer_option();
Option chat_option();
Option system_option();
Option reply_option();

/// The messages before a user's turn, if there is `--chat`.
std::optional<std::vector<ChatMessage>> chat_from(const Arguments& arguments);
/// `plain` under those of these options, and of `--prefix`, that the command declares.
ConditionedModel conditioned(const Arguments& arguments, const ConditionedModel& plain);
Conditions conditions_from(const Arguments& arguments, const Translator& translator);

/// Throws UsageError, which lists the names.
ProbePoint point_from(const std::string& name);

/// For each site, the mean of what stands for each text of a file.
std::map<ProbeSite, std::vector<float>> means_over(const std::string& file, const Arguments& arguments,
                                                   const ConditionedModel& model, std::span<const ProbeSite> sites,
                                                   inspect::Summary summary = inspect::Summary::mean);

/// A translation model that is given no second text reads its own translation, unless all sites are in its encoder.
inference::Prompt prompt_for(const ConditionedModel& model, std::span<const ProbeSite> sites, const TextOrPair& text);

}  // namespace heed::cli
