// Tagged text: CoNLL files, and records with tagged words or with spans.
#pragma once

#include "data/labelled/labelled.hpp"
#include "data/rows.hpp"

namespace heed {

/// Whether a file that starts so has a word and its tag on each line. Unless `any_tags`, they must be such as `B-PER`.
bool starts_conll(std::string_view head, bool any_tags);
/// `columns` has the numbers of the word and the tag. By default they are the first and the last, or CoNLL-U's.
std::vector<LabelledText> read_conll(TextStream text, std::string_view columns);

/// Empty unless the table has lists of words and of tags, or texts and lists of spans.
std::optional<LabelledTexts> tagged_rows(const RowTable& table, const LabelRequest& request);

}  // namespace heed
