// The shapes of model that the tool accepts.
#pragma once

#include <string_view>

#include <heed/models/config.hpp>

namespace heed {

using models::NormPlacement;
using models::Positions;
/// heed's own code always sets `source_vocabulary` and `encoder_layers`.
using ModelConfig = models::Config;

/// `tiny`, `small`, `base` or `big`, without vocabulary sizes. Throws UsageError for another name.
ModelConfig preset(std::string_view name);

/// Throws UsageError if a size is out of range or the sizes do not fit together.
void validate(const ModelConfig& config);

}  // namespace heed
