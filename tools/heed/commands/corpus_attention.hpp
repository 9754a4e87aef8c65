// The attention of every pair of two parallel files.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include <heed/translator.hpp>

#include "options/command.hpp"
#include "data/corpus.hpp"

namespace heed::cli {

/// Hands over each pair's maps, in order and on this thread. A pair with a blank side has none, and nor has
/// one that is too long, which gets a warning. Shows progress unless `--quiet`.
void for_each_attention(const Arguments& arguments, const Translator& translator, std::span<const TextPair> pairs,
                        const AttendOptions& options,
                        const std::function<void(const std::optional<AttentionMaps>&)>& take);

}  // namespace heed::cli
