// The attention of many texts, on all of a model's threads.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>

#include "data/corpus.hpp"
#include "inference/loaded_model.hpp"

namespace heed::inspect {

/// How an analysis of pairs tells its caller what goes on. Both are called on the caller's thread.
struct CorpusListener {
  /// So many pairs are done.
  std::function<void(std::size_t)> on_progress{};
  std::function<void(const TextPair&, const std::string& why)> on_skip{};
};

/// Hands over each pair's maps, in order and on this thread. A pair with a blank side has none, and nor has one that is
/// too long, which is reported as skipped.
void for_each_attention(const ConditionedModel& model, std::span<const TextPair> pairs, const AttendOptions& options,
                        const CorpusListener& listener,
                        const std::function<void(const std::optional<AttentionMaps>&)>& take);

}  // namespace heed::inspect
