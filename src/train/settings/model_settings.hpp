// The settings that a model's shape stands for.
#pragma once

#include "model/stored_model.hpp"
#include "train/settings/choices.hpp"

namespace heed {

/// The layers, width, feed-forward size and heads.
Choices sizes_of(const ModelConfig& config);

/// Throws UsageError if the choices ask for another shape or vocabulary than the model of `--init` has.
void check_shape_kept(const Choices& asked, const StoredModel& model);

}  // namespace heed
