// Sharing an update's pairs among workers, and cutting each share into micro-batches.
#pragma once

#include <span>
#include <vector>

#include <heed/backend/index.hpp>

#include "model/summary.hpp"
#include "support/token.hpp"

namespace heed {

/// The part of `pairs` that falls to `worker`, so that all have about as much arithmetic to do.
std::span<const TokenPair> share_of(std::span<const TokenPair> pairs, const ModelSummary& model, int worker,
                                    int workers);

/// Cuts `pairs` into the fewest runs of like size that have about `most_tokens` or fewer on each side.
std::vector<std::span<const TokenPair>> micro_batches(std::span<const TokenPair> pairs, Index most_tokens);

}  // namespace heed
