// Sharing an update's pairs among workers, in micro-batches whose activations stay in cache.
#pragma once

#include <span>
#include <vector>

#include "model/summary.hpp"
#include "support/token.hpp"

namespace heed {

/// The part of `pairs` that falls to `worker`, so that all have about as much arithmetic to do.
std::span<const TokenPair> share_of(std::span<const TokenPair> pairs, const ModelSummary& model, int worker,
                                    int workers);

/// Cuts `pairs` into runs of a few hundred tokens at most, where that wastes the least on padding.
std::vector<std::span<const TokenPair>> micro_batches(std::span<const TokenPair> pairs, const ModelSummary& model,
                                                      int passes = 1);

}  // namespace heed
