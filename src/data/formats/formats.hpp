// The formats of files that hold records. Each streams the columns that `request` chooses.
#pragma once

#include "data/formats/lookahead.hpp"
#include "data/records.hpp"

namespace heed {

/// A format is recognised by so much of the start of a file.
inline constexpr std::size_t format_head_bytes = std::size_t{256} << 10;

/// A line of three backticks, as stands around data that was copied from Markdown.
inline bool is_code_fence(std::string_view line) {
  return line.starts_with("```") && line.find_first_of(" \t,;") == std::string_view::npos;
}

// `head` is the start of the text, from its first character that is not whitespace.

/// For a file that is known to hold records.
bool starts_json_records(std::string_view head);
/// For one that may be plain text: it opens with a key and its colon, or is a list of strings.
bool is_surely_json(std::string_view head);
/// Whether each line is a JSON string. Sentences in quotes look the same, so that takes many lines or an escape, unless
/// the file `has_records` in any case.
bool starts_json_strings(std::string_view head, bool has_records);
/// JSON Lines, and objects at any one depth of a JSON document.
void read_json_records(TextStream& text, const ColumnRequest& request, const TakeRecord& take);
/// Every member of the outermost objects, or of those in a list such as `data`. A list or an object is a cell of JSON.
void read_json_rows(TextStream& text, const TakeRecord& take);

void read_tmx(TextStream& text, const ColumnRequest& request, const TakeRecord& take);
void read_xliff(TextStream& text, const ColumnRequest& request, const TakeRecord& take);
/// `descriptor` is that of the zip archive.
void read_xlsx(int descriptor, const Place& place, const ColumnRequest& request, const TakeRecord& take);

// For the rest, the next line exists and is not blank.

bool starts_po(std::string_view head);
void read_po(Lookahead& lines, const ColumnRequest& request, const TakeRecord& take);

bool holds_markdown_table(Lookahead& lines);
void read_markdown_table(Lookahead& lines, const ColumnRequest& request, const TakeRecord& take);

/// For a file that may be plain text: whether its first line names the columns of a TSV or CSV file.
bool starts_with_table_header(std::string_view head);
/// TSV and CSV.
void read_delimited(Lookahead& lines, const ColumnRequest& request, const TakeRecord& take);

}  // namespace heed
