#include "data/rows.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "support/json.hpp"
#include "support/option_values.hpp"
#include "support/words.hpp"

namespace heed {

std::vector<Column> RowTable::columns() const {
  constexpr std::size_t sampled = 1000;
  std::vector<Column> all;
  for (std::size_t i = 0; i < names.size(); ++i) {
    std::vector<std::string_view> cells;
    for (std::size_t row = 0; row < rows.size(); row += rows.size() / sampled + 1) {
      if (!is_blank(rows[row].cells[i])) cells.push_back(rows[row].cells[i]);
    }
    const auto is_text = [](std::string_view cell) { return cell.find_first_not_of("0123456789.,+-: ") != cell.npos; };
    all.push_back(describe_column(names[i], cells));
    all.back().holds_text = names.size() == 1 || 10 * std::ranges::count_if(cells, is_text) > std::ssize(cells);
  }
  return all;
}

std::size_t RowTable::find(std::initializer_list<std::string_view> wanted) const {
  for (const std::string_view name : wanted) {
    const auto found = std::ranges::find(names, comparable_name(name), comparable_name);
    if (found != names.end()) return found - names.begin();
  }
  return absent_column;
}

ChosenColumns RowTable::chosen_by(std::string_view option) const {
  const std::vector<Column> all = columns();
  const ColumnRequest request = ColumnRequest::all(option);
  ChosenColumns chosen;
  for (const std::string& part : request.parts()) {
    if (part.empty()) throw UsageError(fmt::format("--columns takes names or numbers from 1, not '{}'", option));
    chosen.push_back(ColumnRequest::text(part).choose(all, file, {}).front());
  }
  return chosen;
}

void for_each_row(TextStream text, std::string_view option, std::size_t most,
                  const std::function<void(RowTable&)>& take) {
  RowTable table{text.name(), {}, {}};
  const auto hand_over = [&] {
    for (Record& row : table.rows) row.cells.resize(table.names.size());
    take(table);
  };
  read_records(std::move(text), ColumnRequest::all(option), [&](Record& record) {
    if (table.rows.size() == most) {
      hand_over();
      table.rows.clear();
    }
    if (record.names.size() > table.names.size()) table.names.assign(record.names.begin(), record.names.end());
    table.names.resize(std::max(table.names.size(), record.cells.size()));
    table.rows.push_back({std::move(record.cells), record.line});
  });
  hand_over();
}

RowTable read_rows(TextStream text, std::string_view option) {
  RowTable all;
  for_each_row(std::move(text), option, -1, [&](RowTable& table) { all = std::move(table); });
  if (all.rows.empty()) throw Error(all.file + ": there is no record in it");
  return all;
}

std::optional<std::vector<std::string>> list_in(std::string_view cell) {
  cell = trim(cell);
  if (!cell.starts_with('[') || !cell.ends_with(']') || cell.find_first_not_of("[{ ") > 2) return std::nullopt;
  for (const std::string& text : {std::string(cell), replace_all(cell, "'", "\"")}) {
    try {
      check_json_limits(text);
      std::vector<std::string> elements;
      for (const nlohmann::json& element : parse_json(text)) {
        if (element.is_structured()) return std::nullopt;
        elements.push_back(element.is_string() ? element.get<std::string>() : compact_json(element));
      }
      return elements;
    } catch (const std::exception&) {  // it is a list in the other spelling, or plain text
    }
  }
  return std::nullopt;
}

std::string csv_line(std::span<const std::string> cells, char separator) {
  std::string line;
  for (const std::string& cell : cells) {
    const bool is_number = whole_number<double>(cell.starts_with('+') ? cell.substr(1) : cell).has_value();
    const bool is_formula = !is_number && (cell.find_first_of("\t\r") == 0 || trim(cell).find_first_of("=+-@") == 0);
    // A spreadsheet may split at any of these, whichever the file has.
    const bool needs_quotes = cell.find_first_of(",;\t\"\r\n") != std::string::npos;
    const std::string text = is_formula ? "'" + cell : cell;
    if (&cell != cells.data()) line += separator;
    line += needs_quotes ? '"' + replace_all(text, "\"", "\"\"") + '"' : text;
  }
  return line + '\n';
}

}  // namespace heed
