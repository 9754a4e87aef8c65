// Aligning the words of a corpus, by a translation model's cross-attention or an encoder's states.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "analysis/alignment/by_attention.hpp"
#include "analysis/corpus_attention.hpp"

namespace heed::inspect {

struct AlignOptions {
  /// Of cross-attention, and by default the one whose links the text supports best. For an encoder, the number of
  /// layers below the states, and by default two thirds of them.
  Pick layer{};
  /// As in `Aligner`; by default it is chosen as the layer is.
  std::optional<bool> shifted{};
  Weighting weighting = Weighting::norm;
  /// For `align_by_states`.
  float threshold = 0.001F;
};

/// Of an encoder it loads no more layers than the states need. Throws UsageError for a language model.
std::shared_ptr<const LoadedModel> load_for_alignment(const std::string& name, const AlignOptions& options,
                                                      const LoadOptions& load);

/// Hands over each pair's links in order. Returns the aligner, if it had a choice of them.
std::optional<Aligner> align_corpus(const ConditionedModel& model, std::span<const TextPair> pairs,
                                    const AlignOptions& options, const CorpusListener& listener,
                                    const std::function<void(const Links&)>& take);

}  // namespace heed::inspect
