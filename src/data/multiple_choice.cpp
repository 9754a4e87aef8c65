#include "data/multiple_choice.hpp"

#include <algorithm>
#include <filesystem>

#include "data/formats/formats.hpp"
#include "data/rows.hpp"
#include "support/option_values.hpp"
#include "support/words.hpp"

namespace heed {
namespace {

/// The answer is the choice itself, its number from 0, or its letter.
std::size_t right_choice(const ChoiceRow& row, std::string_view answer, bool are_numbers) {
  const std::size_t count = row.choices.size(), spelled = std::ranges::find(row.choices, answer) - row.choices.begin();
  const std::size_t letter = answer.size() == 1 ? answer[0] - 'A' : count;
  const std::size_t right = are_numbers       ? whole_number<std::size_t>(answer).value_or(count)
                            : spelled < count ? spelled
                                              : letter;
  if (right < count) return right;
  throw Error(fmt::format("{}: the answer '{}' is none of the {} choices, nor the number of one from 0, nor its letter",
                          row.place, excerpt_of(answer), count));
}

std::vector<ChoiceRow> listed_choices(const RowTable& table, std::size_t choices, std::size_t answers) {
  std::vector<ChoiceRow> rows;
  for (const Record& record : table.rows) {
    const auto list = list_in(record.cells[choices]);
    if (!list || list->size() < 2)
      throw Error(table.place(record) + ": the choices must be a list of two or more texts");
    rows.push_back({table.place(record), "", *list});
  }
  // Answers such as "4" may be the choices themselves.
  bool are_spelled = true, are_numbers = true;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::string_view answer = trim(table.rows[i].cells[answers]);
    are_spelled = are_spelled && std::ranges::count(rows[i].choices, answer) > 0;
    are_numbers = are_numbers && whole_number<std::size_t>(answer);
  }
  for (std::size_t i = 0; i < rows.size(); ++i)
    rows[i].right = right_choice(rows[i], trim(table.rows[i].cells[answers]), are_numbers && !are_spelled);
  return rows;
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
        std::ranges::none_of(std::array{"sentence_good", "choices", "endings", "options"}, mentions))
      return {};
  }
  const RowTable table = read_rows(std::move(text), columns);
  const ChosenColumns chosen = lists_columns
                                   ? table.chosen_by(columns)
                                   : ChosenColumns{table.find({"sentence_good"}), table.find({"sentence_bad"})};
  const std::size_t listed = table.find({"choices", "endings", "options"}),
                    answers = table.find({"label", "answer", "gold"});
  std::vector<ChoiceRow> rows;
  if (std::ranges::count(chosen, absent_column) == 0) {
    for (const Record& record : table.rows) {
      ChoiceRow& row = rows.emplace_back(ChoiceRow{table.place(record), "", {}});
      for (const std::size_t i : chosen) {
        if (!is_blank(record.cells[i])) row.choices.push_back(record.cells[i]);
      }
      if (row.choices.size() < 2 || is_blank(record.cells[chosen[0]]))
        throw Error(row.place + ": the row lacks its right choice, or any other");
    }
  } else if (listed != absent_column && answers != absent_column) {
    rows = listed_choices(table, listed, answers);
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
