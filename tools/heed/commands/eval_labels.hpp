// What `heed eval --data` does for an encoder, and for a language model's choices.
#pragma once

#include "options/command.hpp"

namespace heed::cli {

void evaluate_encoder(const Arguments& arguments);

/// Returns false, having done nothing, if `--data` holds no choices.
bool evaluate_choices(const Arguments& arguments);

}  // namespace heed::cli
