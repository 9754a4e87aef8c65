// Word alignments from a multilingual encoder's states (Dou and Neubig 2021).
#pragma once

#include <span>
#include <vector>

#include "analysis/alignment/links.hpp"
#include "analysis/corpus_attention.hpp"

namespace heed::inspect {

/// Two words are linked if a token of each gives the other more than `threshold` of a softmax over the dot products of
/// their last states. A pair with a side that is too long has no links, and is reported as skipped.
std::vector<Links> align_by_states(const ConditionedModel& model, std::span<const TextPair> pairs, float threshold,
                                   const CorpusListener& listener);

}  // namespace heed::inspect
