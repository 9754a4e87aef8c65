// Word alignments from a multilingual encoder's states (Dou and Neubig 2021).
#pragma once

#include <heed/language_model.hpp>

#include <heed/tensor.hpp>

#include "analysis/links.hpp"
#include "model/stored_model.hpp"
#include "data/corpus.hpp"

namespace heed::probing {

class StateAligner {
 public:
  /// It reads the states after so many layers, by default two thirds of them, and loads no more. Throws UsageError.
  StateAligner(const StoredModel& model, std::optional<Index> layers, const LoadOptions& options,
               std::vector<HeadId> ablated);

  /// Two words are linked if a token of each gives the other more than `threshold` of a softmax over their dot
  /// products. A pair with a side that is too long has no links, and `skip` is told why.
  std::vector<inspect::Links> align(std::span<const TextPair> pairs, float threshold,
                                    const std::function<void(const TextPair&, const std::string&)>& skip) const;

 private:
  TextModel handle_;
  const detail::LoadedTextModel* model_;
};

}  // namespace heed::probing
