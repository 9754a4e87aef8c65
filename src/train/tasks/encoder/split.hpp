// Which labelled texts train, and which validate.
#pragma once

#include "data/labelled/labelled.hpp"

namespace heed {

struct LabelledSplit {
  LabelledTexts training, validation;
  std::size_t copies = 0;  ///< rows that were left out, as the other part has their text
};

/// How many of so many rows validate by default.
std::size_t usual_holdout(std::size_t rows);

/// Holds out about `count` texts, with the labels in the shares that all have. Each label keeps a text to train on.
LabelledSplit held_out(LabelledTexts all, std::size_t count, std::uint64_t seed);

/// Leaves out of validation the texts that training has too. Throws Error for a label that training lacks.
LabelledSplit given_split(LabelledTexts training, LabelledTexts validation);

/// The labels of the texts or of their spans, each in its first spelling, and in the order of their names or numbers.
std::vector<std::string> labels_of(const LabelledTexts& data);

}  // namespace heed
