// What a model predicts, for people and for programs.
#pragma once

#include <heed/language_model.hpp>

#include "inspect/render/terminal.hpp"

namespace heed::inspect {

/// What the predictions are of.
enum class Predicted { next_token, masks, text_class, token_classes };

/// A bar for each candidate; for the classes of tokens, a line for each token.
std::string draw_predictions(const Predictions& result, Predicted predicted, const TerminalStyle& style);

/// One object on one line.
std::string predictions_json(const Predictions& result);

}  // namespace heed::inspect
