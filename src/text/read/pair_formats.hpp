// The two families of file that hold both sides of a corpus.
#pragma once

#include <functional>

#include "text/read/columns.hpp"
#include "text/read/corpus.hpp"
#include "text/read/lookahead.hpp"

namespace heed {

using TakePair = std::function<void(TextPair&)>;

/// A line of three backticks, as stands around data that was copied from Markdown.
inline bool is_code_fence(std::string_view line) {
  return line.starts_with("```") && line.find_first_of(" \t,;") == std::string_view::npos;
}

// For each, the next line exists and is not blank.

/// TSV and CSV.
void read_table(Lookahead& lines, const ColumnRequest& request, const TakePair& take);

bool starts_json_records(Lookahead& lines);
/// JSON Lines, and the same objects spread over lines or gathered in an array.
void read_json_records(Lookahead& lines, const ColumnRequest& request, const TakePair& take);

}  // namespace heed
