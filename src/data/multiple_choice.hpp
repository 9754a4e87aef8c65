// Questions for a language model: minimal pairs, and multiple choice after a context.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/text_stream.hpp"

namespace heed {

struct ChoiceRow {
  std::string place;  ///< as "questions.jsonl:12"
  std::string context;
  std::vector<std::string> choices;
  std::size_t right = 0;
};

/// `columns` is the value of `--columns`, whose first is the right choice. Without it, the columns must have the usual
/// names, and the result is empty for a file that has none such.
std::vector<ChoiceRow> read_choices(const std::string& path, const std::string& columns, const ReadOptions& options);

}  // namespace heed
