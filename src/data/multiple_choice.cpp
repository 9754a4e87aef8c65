#include "data/multiple_choice.hpp"

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "data/formats/formats.hpp"
#include "data/rows.hpp"
#include "support/json.hpp"
#include "support/option_values.hpp"
#include "support/words.hpp"

namespace heed {
namespace {

/// From 0 for A. It is beyond any choice unless the answer is one capital.
std::size_t letter_number(std::string_view answer) {
  return answer.size() == 1 && answer[0] >= 'A' && answer[0] <= 'Z' ? answer[0] - 'A' : std::string::npos;
}

/// A cell with a list; or as in ARC with an object, whose `text` is one and whose `label` names each choice.
std::vector<std::string> choices_in_cell(const std::string& cell, std::string& answer) {
  if (!cell.starts_with('{')) return list_in(cell).value_or(std::vector<std::string>());
  check_json_limits(cell);
  const auto object = nlohmann::json::parse(cell, nullptr, false);
  const auto member = [&](const char* key) {
    return list_in(object.contains(key) ? compact_json(object[key]) : "").value_or(std::vector<std::string>());
  };
  const std::vector<std::string> names = member("label");
  if (const auto at = std::ranges::find(names, answer) - names.begin();
      at < std::min<std::ptrdiff_t>(std::ssize(names), 26))
    answer = std::string(1, static_cast<char>('A' + at));
  return member("text");
}

/// `choices` is one column of lists, or a column for each choice.
std::vector<ChoiceRow> answered_choices(const RowTable& table, const ChosenColumns& choices, std::size_t answers) {
  std::vector<ChoiceRow> rows;
  std::vector<std::string> given;
  for (const Record& record : table.rows) {
    ChoiceRow& row = rows.emplace_back(ChoiceRow{table.place(record), "", {}});
    std::string& answer = given.emplace_back(trim(record.cells[answers]));
    for (const std::size_t i : choices) row.choices.push_back(record.cells[i]);
    if (choices.size() == 1)
      row.choices = with_context(row.place, [&] { return choices_in_cell(row.choices[0], answer); });
    while (!row.choices.empty() && is_blank(row.choices.back())) row.choices.pop_back();
    if (row.choices.size() < 2 || std::ranges::any_of(row.choices, is_blank))
      throw Error(row.place + ": the choices must be a list of two or more texts");
  }
  // An answer such as "4" or "B" may be a choice itself, so the whole file decides.
  bool are_spelled = true, are_numbers = true, are_letters = true;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    are_spelled = are_spelled && std::ranges::count(rows[i].choices, given[i]) > 0;
    are_numbers = are_numbers && whole_number<std::size_t>(given[i]);
    are_letters = are_letters && letter_number(given[i]) < rows[i].choices.size();
  }
  const bool are_places =
      are_numbers && std::ranges::equal(rows, given, [](const ChoiceRow& row, const std::string& answer) {
        return whole_number<std::size_t>(answer) < row.choices.size();
      });
  for (std::size_t i = 0; i < rows.size(); ++i) {
    ChoiceRow& row = rows[i];
    const std::size_t count = row.choices.size();
    row.right = are_places || (are_numbers && !are_spelled) ? *whole_number<std::size_t>(given[i])
                : are_letters                               ? letter_number(given[i])
                              : std::ranges::find(row.choices, given[i]) - row.choices.begin();
    if (row.right >= count && !are_numbers) row.right = letter_number(given[i]);
    if (row.right >= count)
      throw Error(fmt::format("{}: the answer '{}' is not one of the {} choices, an index from 0 or a letter",
                              row.place, excerpt_of(given[i]), count));
    if (are_places && are_spelled && row.choices[row.right] != given[i])
      throw Error(fmt::format("{}: the answer '{}' may be a choice or the number of one; write the answers as letters",
                              row.place, given[i]));
  }
  return rows;
}

/// The columns that are called A, B and so on, as in MMLU.
ChosenColumns lettered_columns(const RowTable& table) {
  ChosenColumns found;
  for (std::string letter = "A"; letter[0] <= 'Z' && table.find({letter}) != absent_column; ++letter[0])
    found.push_back(table.find({letter}));
  return found.size() > 1 ? found : ChosenColumns();
}

}  // namespace

std::vector<ChoiceRow> read_choices(const std::string& path, const std::string& columns, const ReadOptions& options) {
  const bool lists_columns = columns.find(',') != std::string::npos;
  // A pipe can be read only once, and a folder is running text.
  if (!lists_columns && (!columns.empty() || !std::filesystem::is_regular_file(path))) return {};
  TextStream text(path, options);
  if (!lists_columns) {
    const std::string head(text.peek(format_head_bytes));
    const auto mentions = [&](const char* name) { return head.find(name) != std::string::npos; };
    if (!holds_records(text, head) ||
        std::ranges::none_of(std::array{"sentence_good", "choices", "endings", "options", "answer", "Answer"},
                             mentions))
      return {};
  }
  const RowTable table = read_rows(std::move(text), columns);
  const ChosenColumns chosen = lists_columns
                                   ? table.chosen_by(columns)
                                   : ChosenColumns{table.find({"sentence_good"}), table.find({"sentence_bad"})};
  const std::size_t listed = table.find({"choices", "endings", "options"}),
                    answers = table.find({"label", "answer", "answerKey", "gold"});
  const ChosenColumns lettered = lettered_columns(table);
  std::vector<ChoiceRow> rows;
  if (!lettered.empty() && answers != absent_column && (!lists_columns || chosen == lettered)) {
    rows = answered_choices(table, lettered, answers);
  } else if (std::ranges::count(chosen, absent_column) == 0) {
    for (const Record& record : table.rows) {
      ChoiceRow& row = rows.emplace_back(ChoiceRow{table.place(record), "", {}});
      for (const std::size_t i : chosen) {
        if (!is_blank(record.cells[i])) row.choices.push_back(record.cells[i]);
      }
      if (row.choices.size() < 2 || is_blank(record.cells[chosen[0]]))
        throw Error(row.place + ": the row lacks its right choice, or any other");
    }
  } else if (listed != absent_column && table.find({"text", "messages"}) == absent_column && answers == absent_column) {
    throw Error(table.file + ": it has choices, but no 'answer' or 'label' that says which is right");
  } else if (listed != absent_column && answers != absent_column) {
    rows = answered_choices(table, {listed}, answers);
  }
  const std::size_t context = table.find({"context", "ctx", "question", "query", "prompt", "goal"});
  for (std::size_t i = 0; i < rows.size() && context != absent_column && std::ranges::count(chosen, context) == 0;
       ++i) {
    rows[i].context = table.rows[i].cells[context];
    // A passage goes before its question.
    if (const std::size_t question = table.find({"question"}); question != absent_column && question != context)
      rows[i].context += '\n' + table.rows[i].cells[question];
  }
  return rows;
}

}  // namespace heed
