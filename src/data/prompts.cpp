#include "data/prompts.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "data/records.hpp"
#include "support/words.hpp"

namespace heed {

std::vector<PromptRow> read_prompts(const std::string& file, const std::string& second, const ReadOptions& options) {
  std::vector<PromptRow> rows;
  const auto request = ColumnRequest::named({"text", "answer", "versus", "against", second}, 2);
  read_records(TextStream(file, options), request, [&](const Record& record) {
    const std::vector<std::string>& cells = record.cells;
    if (std::ranges::all_of(cells, is_blank)) return;
    const auto optional = [&](std::size_t i) { return cells[i].empty() ? std::nullopt : std::optional(cells[i]); };
    const PromptRow& row = rows.emplace_back(
        PromptRow{fmt::format("{}:{}", file, record.line), cells[0], optional(4), cells[1], optional(2), optional(3)});
    if (row.answer.empty()) throw Error(row.place + ": the row has no answer");
    // A mean over rows makes sense only if all of them measure the same thing.
    if (row.versus.has_value() != rows[0].versus.has_value() || row.against.has_value() != rows[0].against.has_value())
      throw Error(row.place + ": versus and against must each be filled in all rows, or in none");
  });
  return rows;
}

}  // namespace heed
