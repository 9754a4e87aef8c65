// A table of prompts, each with the answer to explain.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "data/lines.hpp"

namespace heed {

struct PromptRow {
  std::string place;  ///< for messages
  std::string text;
  std::optional<std::string> second;
  std::string answer;
  std::optional<std::string> versus, against;
};

/// Cells are parted by tabs and taken as they stand. The first line names the columns: `text`, `answer`, and perhaps
/// `versus`, `against` and `second`, which is the name of that one. Throws Error, with the line, for anything else.
std::vector<PromptRow> read_prompts(const std::string& file, const std::string& second, const ReadOptions& options);

}  // namespace heed
