// What a model predicts, for people and for programs.
#pragma once

#include <array>

#include <heed/language_model.hpp>

#include "model/config.hpp"
#include "render/terminal.hpp"

namespace heed::inspect {

/// Of one of the predictions: "Mask 2".
std::string title_of(const Predictions& result, std::size_t index, Predicted predicted);
std::string candidate_name(const ScoredToken& token, Predicted predicted);

/// A bar for each candidate; for the classes of tokens, the entities and a line for each token.
std::string draw_predictions(const Predictions& result, Predicted predicted, const TerminalStyle& style);

/// For each prediction a line for each layer, with as many of its best tokens as fit.
std::string draw_lens(std::span<const Predictions> layers, Predicted predicted, const TerminalStyle& style);

/// What a classifier or a tagger says, as two cells of a table: the labels, a number or the entities, and the score of
/// each.
std::array<std::string, 2> prediction_cells(const Predictions& result, const ModelConfig& config);

/// One object on one line. `line` is the number of the text, from 1.
std::string predictions_json(std::size_t line, std::string_view text, const Predictions& result,
                             const ModelConfig& config, std::span<const Predictions> lens = {});

}  // namespace heed::inspect
