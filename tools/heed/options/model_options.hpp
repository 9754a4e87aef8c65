// The options of the subcommands that run a model.
#pragma once

#include <heed/language_model.hpp>

#include "model/config.hpp"
#include "options/command.hpp"
#include "support/progress.hpp"

namespace heed::cli {

/// Add `.required()` if it is.
Option model_option();
Option ensemble_option();
Option precision_option();
Option prefix_option();
Option ablate_option();
Option beam_option();
Option length_penalty_option();
Option quiet_option(std::string help = "Show no progress");

// Each of these reads whichever of the options above the command declares.

/// `--ablate`, for a model with so many heads in a layer.
std::vector<HeadId> ablated_heads(const Arguments& arguments, int count);
/// `--precision` and `--threads`.
LoadOptions load_options(const Arguments& arguments);
/// Of `--model`, without loading it.
Family family_of(const Arguments& arguments);
/// `--model`, `--precision`, `--threads` and `--ablate`.
TextModel load_text_model(const Arguments& arguments);
LanguageModel load_language_model(const Arguments& arguments);
/// `--model`, `--ensemble`, `--precision` and `--threads`.
Translator load_translator(const Arguments& arguments);
/// `--prefix` and `--ablate`.
Conditions conditions_from(const Arguments& arguments, const Translator& translator);
/// `--quiet`.
Progress::Style progress_style(const Arguments& arguments);

}  // namespace heed::cli
