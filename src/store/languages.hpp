// Choosing the languages of a multilingual translator.
#pragma once

#include <string>

#include "model/stored_model.hpp"

namespace heed {

/// An empty code stands for the model's own: that which it was fine-tuned with, or the target that its settings force.
/// Throws UsageError, with the list of codes, if one is wrong or missing; and if a model that has none is given one.
void choose_languages(StoredModel& model, std::string source, std::string target);

}  // namespace heed
