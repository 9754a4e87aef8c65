// Questions whose answers are parts of a passage, as in SQuAD (Rajpurkar et al. 2016).
#pragma once

#include "data/labelled/labelled.hpp"
#include "data/rows.hpp"

namespace heed {

/// Unless the request names this task, it is empty where a column is missing or the answers are classes.
std::optional<LabelledTexts> answered_rows(const RowTable& table, const LabelRequest& request);

}  // namespace heed
