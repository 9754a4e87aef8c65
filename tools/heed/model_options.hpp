// The options of the subcommands that run a model.
#pragma once

#include <heed/translator.hpp>

#include "command.hpp"

namespace heed::cli {

/// Add `.required()` if it is.
Option model_option();
Option precision_option();
Option prefix_option();
Option ablate_option();
Option beam_option();

// Each of these reads whichever of the options above the command declares.

/// `--model`, `--precision` and `--threads`.
Translator load_translator(const Arguments& arguments);
/// `--prefix` and `--ablate`.
Conditions conditions_from(const Arguments& arguments, const Translator& translator);

}  // namespace heed::cli
