// Prompts with the answers to explain: on the command line, or in a table.
#pragma once

#include "analysis/causal/explain.hpp"
#include "data/prompts.hpp"
#include "options/command.hpp"

namespace heed::cli {

/// `--answer`, `--versus`, `--against`, `--after`, `--metric` and `--prompts`. The command also has `--input`,
/// `--limit` and the `reading_options`.
std::vector<Option> prompt_options();
Option metric_option();
std::optional<inspect::Metric> metric_from(const Arguments& arguments);

/// One or more. Throws Error if there is none.
std::vector<PromptRow> prompts_from(const Arguments& arguments, Family family);

struct ReadPrompt {
  inference::Prompt prompt;
  std::optional<inference::Prompt> against;
  inspect::Answer answer;
};

/// Shows the progress, and puts the row's place into any message. If any answer is a set, the metric of all is the
/// probability by default.
void for_each_prompt(const Arguments& arguments, const ConditionedModel& model, std::span<const PromptRow> rows,
                     const std::function<void(const ReadPrompt&)>& take);

}  // namespace heed::cli
