// Which columns of a table hold the texts and which the labels.
#pragma once

#include "data/labelled/labelled.hpp"
#include "data/rows.hpp"

namespace heed {

struct LabelColumns {
  ChosenColumns texts;
  /// One column of labels; or several, each of which says yes or no to the label that is its name; or none for pairs.
  ChosenColumns labels;
};

/// Throws Error, listing the columns, unless the request or the content tells.
LabelColumns choose_label_columns(const RowTable& table, const LabelRequest& request);

/// The same for texts alone. `known` are the names of the columns that a model was trained on.
ChosenColumns choose_text_columns(const RowTable& table, std::string_view option,
                                  const std::vector<std::string>& known);

bool is_named_as_label(const std::string& name);

/// For 1, true or yes, and for 0, false, no or a blank cell.
std::optional<bool> truth_of(std::string_view cell);

}  // namespace heed
