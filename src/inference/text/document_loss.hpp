// A language model's loss on documents and conversations.
#pragma once

#include <heed/language_model.hpp>

#include "data/documents.hpp"

namespace heed::inference {

/// As `LanguageModel::perplexity`. A conversation is read in the model's template, and counts with the tokens and bytes
/// of the assistant's turns alone.
Perplexity document_loss(const LanguageModel& model, const Documents& documents, const PerplexityOptions& options);

}  // namespace heed::inference
