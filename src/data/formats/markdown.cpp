// The rows of Markdown tables, and of those that database shells draw in the same way.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "data/formats/table.hpp"
#include "support/words.hpp"

namespace heed {
namespace {

bool holds(std::string_view line, std::string_view part) { return line.find(part) != std::string_view::npos; }

/// Such as `|---|:-:|` or `---+---`.
bool is_rule_line(const std::string* line) {
  return line != nullptr && line->find_first_not_of("|+-:= ") == std::string::npos && holds(*line, "-") &&
         (holds(*line, "|") || holds(*line, "+")) && !holds(*line, "|||");
}

Row markdown_row(const Lookahead& lines, std::string_view line) {
  Row row{{""}, lines.number()};
  line = trim(line);
  for (std::size_t i = line.starts_with('|') ? 1 : 0; i < line.size(); ++i) {
    if (line[i] != '|') {
      i += line.substr(i).starts_with("\\|") ? 1 : 0;
      row.cells.back() += line[i];
    } else if (i + 1 < line.size()) {
      if (row.cells.size() == max_row_cells) lines.refuse(row.line, "the row has more than 20,000 cells");
      row.cells.emplace_back();
    }
  }
  for (std::string& cell : row.cells) cell = std::string(trim(cell));
  return row;
}

}  // namespace

bool holds_markdown_table(Lookahead& lines) {
  bool in_quotes = false;  // of a cell of CSV
  bool after_row = false;
  for (std::size_t i = 0, count = lines.sample(200); i + 1 < count; ++i) {
    const std::string& line = *lines.peek(i);
    const bool is_row = holds(line, "|") && !is_rule_line(&line);
    if (holds(line, "\t") && !is_row) return false;
    if (is_row && !after_row && !in_quotes && is_rule_line(lines.peek(i + 1))) return true;
    in_quotes ^= std::ranges::count(line, '"') % 2 == 1;
    after_row = is_row;
  }
  return false;
}

void read_markdown_table(Lookahead& lines, const ColumnRequest& request, const TakeRecord& take) {
  Table table(lines, Table::Kind::separated, request, take);
  bool in_table = false;
  bool after_row = false;
  std::size_t outside = 0;
  std::size_t first_outside = 0;
  for (const std::string* line = nullptr; (line = lines.peek(0)) != nullptr; lines.drop(1)) {
    if (is_rule_line(line) && (!after_row || holds(*line, "---"))) continue;
    const bool starts = !after_row && holds(*line, "|") && is_rule_line(lines.peek(1));
    after_row = holds(*line, "|") && (starts || in_table || line->starts_with('|'));
    if (is_blank(*line) || is_code_fence(*line)) continue;
    in_table = after_row;
    if (!in_table) {
      if (outside++ == 0) first_outside = lines.number();
      continue;
    }
    Row row = markdown_row(lines, *line);
    // The format demands a header, so some put their first pair there.
    row.is_header = starts && !std::ranges::all_of(row.cells, [](std::string_view cell) {
                      return cell.ends_with('.') || cell.ends_with('?') || cell.ends_with('!') || cell.ends_with("。");
                    });
    if (row.is_header)
      for (std::string& cell : row.cells) cell = replace_all(replace_all(cell, "**", ""), "`", "");
    if (row.filled() > 0) table.add(std::move(row));
    if (starts) lines.drop(1);
  }
  table.finish();
  if (outside > 0)
    lines.warn(first_outside, fmt::format("lines outside the table are left out: {}, the first here", outside));
}

}  // namespace heed
