// The formats of a file that holds both sides of a corpus. Each streams the pairs that `request` chooses.
#pragma once

#include "data/corpus.hpp"
#include "data/formats/columns.hpp"
#include "data/formats/lookahead.hpp"

namespace heed {

/// A line of three backticks, as stands around data that was copied from Markdown.
inline bool is_code_fence(std::string_view line) {
  return line.starts_with("```") && line.find_first_of(" \t,;") == std::string_view::npos;
}

// `head` is the start of the text, from its first character that is not white space.

bool starts_json_records(std::string_view head);
/// JSON Lines, and objects at any one depth of a JSON document.
void read_json_records(TextStream& text, const ColumnRequest& request, const TakePair& take);

void read_tmx(TextStream& text, const ColumnRequest& request, const TakePair& take);
void read_xliff(TextStream& text, const ColumnRequest& request, const TakePair& take);
/// `descriptor` is that of the zip archive.
void read_xlsx(int descriptor, const Place& place, const ColumnRequest& request, const TakePair& take);

// For the rest, the next line exists and is not blank.

bool starts_po(std::string_view head);
void read_po(Lookahead& lines, const ColumnRequest& request, const TakePair& take);

bool holds_markdown_table(Lookahead& lines);
void read_markdown_table(Lookahead& lines, const ColumnRequest& request, const TakePair& take);

/// TSV and CSV.
void read_delimited(Lookahead& lines, const ColumnRequest& request, const TakePair& take);

}  // namespace heed
