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

/// A table or JSON with the columns `text` and `answer`, and perhaps `versus`, `against` and the one whose name is
/// `second`. Cells keep their spaces.
std::vector<PromptRow> read_prompts(const std::string& file, const std::string& second, const ReadOptions& options);

}  // namespace heed
