// What a classifier or a tagger says of texts of any length.
#pragma once

#include <span>
#include <vector>

#include "inference/loaded_model.hpp"

namespace heed::inference {

/// Throws TextTooLong for one beyond the limit.
Encoding encode_windowed(const LoadedModel& model, const TextOrPair& input);

/// For each text the logits of its classes, which are the mean of its windows'. For a tagger those of each token, from
/// the window in which it stands furthest from an edge.
std::vector<std::vector<float>> class_logits(const ConditionedModel& model, std::span<const Encoding> texts,
                                             const OnProgress& on_progress = {});

/// The `count` best, without their names.
std::vector<ScoredToken> ranked_classes(std::span<const float> logits, ClassScores kind, int count);

/// Of those that are ranked, the best; or for a model of several labels, each with a score above a half.
std::vector<ScoredToken> chosen_classes(const ModelConfig& config, std::vector<ScoredToken> ranked);

/// As the pipeline of `transformers` finds them with the strategy `first`.
std::vector<Entity> entities_of(const LoadedModel& model, const Encoding& encoding, std::string_view text,
                                std::span<const float> logits);

/// The likeliest span of the second text, of at most 15 tokens and then widened to whole words, as in that library's
/// pipeline. There is none if that text is empty.
std::vector<Entity> answer_of(const Encoding& encoding, std::string_view passage, std::span<const float> logits);

/// That an answer starts at a position, for `end` 0, or ends there, for 1.
double log_probability_of_end(const Encoding& encoding, std::span<const float> logits, std::size_t position, int end);

}  // namespace heed::inference
