// Questions whose answers are parts of a passage, as in SQuAD (Rajpurkar et al. 2016).
#pragma once

#include "data/labelled/labelled.hpp"
#include "data/rows.hpp"

namespace heed {

/// Unless the request names this task, it is empty where a column is missing or many answers are not in their passage.
std::optional<LabelledTexts> answered_rows(const RowTable& table, const LabelRequest& request);

}  // namespace heed
