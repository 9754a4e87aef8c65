// The resolved settings of a language model's run, and their defaults.
#pragma once

#include "data/documents.hpp"
#include "model/config.hpp"
#include "tokenize/tokenizer.hpp"
#include "train/settings/loop_settings.hpp"

namespace heed {

/// What is needed to read the text. The defaults of the other settings depend on what is read.
struct TextSettings {
  DocumentFiles training{};
  DocumentFiles validation{};  ///< without paths, some of the training text is held out
  std::string encoding{};
  std::optional<std::size_t> holdout{};  ///< in bytes; the default depends on the size of the text
  std::optional<std::string> cache{};
};

struct LanguageSettings : LoopSettings {
  int context = 0;
};

struct TextWorkload {
  double tokens = 0;  ///< in the training text
  double validation_tokens = 0;
  Pace pace{};
  int vocabulary = 0;
  int conversation_tokens = 0;  ///< the length that nearly all conversations stay within
};

/// Throws UsageError if the choices do not suit a language model, or contradict each other.
TextSettings text_settings(const Choices& given);

/// Characters for a small text with a small alphabet, and otherwise BPE.
TokenizerKind resolve_text_tokenizer(Resolver& resolve, std::size_t bytes, std::size_t alphabet);

/// The shape of a new model. Its `max_positions` is the context.
ModelConfig resolve_decoder(Resolver& resolve, const TextWorkload& work);

/// The budget, and the recipe that suits it.
LanguageSettings resolve_text_recipe(Resolver& resolve, const ModelConfig& config, const TextWorkload& work);

}  // namespace heed
