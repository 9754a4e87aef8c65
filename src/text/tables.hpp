// The two families of file that hold both sides of a corpus.
#pragma once

#include <functional>

#include "text/columns.hpp"
#include "text/corpus.hpp"
#include "text/lookahead.hpp"

namespace heed {

using TakePair = std::function<void(TextPair&)>;

// For each, the next line exists and is not blank.

/// TSV and CSV.
void read_table(Lookahead& lines, const ColumnRequest& request, const TakePair& take);

bool starts_json_records(Lookahead& lines);
/// JSON Lines, and the same objects spread over lines or gathered in an array.
void read_json_records(Lookahead& lines, const ColumnRequest& request, const TakePair& take);

}  // namespace heed
