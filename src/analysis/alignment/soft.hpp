// How much each token of a translation comes from each of its source, by the cross-attention of all heads.
#pragma once

#include <vector>

#include "inference/loaded_model.hpp"

namespace heed::inspect {

/// `[target token][source token]`, where each row sums to 1. Both sides' end tokens are left out, and so are the first
/// `skipped` of the source.
std::vector<float> soft_alignment(const ConditionedModel& model, const Tokens& source, const Tokens& target,
                                  std::size_t skipped);

}  // namespace heed::inspect
