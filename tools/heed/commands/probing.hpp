// What `attend`, `predict` and `heads` share when they explain a prediction.
#pragma once

#include "render/predictions.hpp"
#include "options/command.hpp"
#include "analysis/probing/explain.hpp"

namespace heed::cli {

/// `--model`, `--threads`, `--prefix` and `--ablate`. Warns that `--precision int8` does not apply.
std::shared_ptr<const probing::ProbedModel> load_probed_model(const Arguments& arguments);

inspect::Predicted predicted_by(const ModelConfig& config);

/// At the prompt's one prediction. Throws UsageError if it has several.
probing::Output output_of(const probing::ProbedModel& model, const probing::Prompt& prompt, const std::string& answer,
                          const std::optional<std::string>& versus);

/// For `attend --weights gradient`: the outputs that `--answer` or `--from` names, or else all. `whole` says that the
/// second text is a finished translation.
AttentionMaps gradient_maps(const probing::ProbedModel& model, const TextOrPair& input, bool whole,
                            const Arguments& arguments);

}  // namespace heed::cli
