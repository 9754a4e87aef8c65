// The options of the subcommands that run a model.
#pragma once

#include <heed/language_model.hpp>

#include "inference/loaded_model.hpp"
#include "options/command.hpp"
#include "options/conditions.hpp"
#include "support/progress.hpp"

namespace heed::cli {

/// Add `.required()` if it is.
Option model_option();
Option ensemble_option();
Option precision_option();
Option device_option();
Option prefix_option();
Option source_language_option();
Option target_language_option();
Option beam_option();
Option length_penalty_option();
Option no_repeat_ngram_option();
Option repetition_penalty_option();
Option min_p_option();
Option stop_option();
Option document_option();
Option no_document_option();
Option quiet_option(std::string help = "Show no progress");

// Each of these reads whichever of the options above the command declares.

/// `--precision`, `--device`, the languages and `--threads`.
LoadOptions load_options(const Arguments& arguments);
/// `--document` and `--no-document`.
std::optional<bool> document_mode(const Arguments& arguments);
/// `--stop`.
std::vector<std::string> stop_strings(const Arguments& arguments);
/// Of `--model`, without loading it. Throws UsageError if an option is given that is for another family.
Family family_of(const Arguments& arguments);

/// These read `--model` and `--ensemble`, and all of the above that the model needs.
ConditionedModel load_model(const Arguments& arguments);
/// In float32, with a warning if `--precision` says otherwise.
ConditionedModel load_model_to_explain(const Arguments& arguments);
LanguageModel load_language_model(const Arguments& arguments);
Translator load_translator(const Arguments& arguments);

/// `--quiet`.
Progress::Style progress_style(const Arguments& arguments);

}  // namespace heed::cli
