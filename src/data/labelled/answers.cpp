#include "data/labelled/answers.hpp"

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>

#include "support/json.hpp"
#include "support/option_values.hpp"
#include "support/utf8.hpp"
#include "support/words.hpp"

namespace heed {
namespace {

/// Null unless it is JSON.
nlohmann::json json_in_cell(std::string_view cell) try {
  check_json_limits(cell);
  return parse_json(cell);
} catch (const nlohmann::json::exception&) {
  return {};
}

/// The byte at which `answer` stands nearest to the character `start`, or npos. A part of a word counts only there.
std::size_t place_of_answer(std::string_view answer, std::string_view passage, std::optional<std::size_t> start) {
  std::string_view rest = passage;
  for (std::size_t i = 0; i < start.value_or(0) && !rest.empty(); ++i) take_character(rest);
  const std::size_t given = passage.size() - rest.size();
  if (start && rest.starts_with(answer)) return given;
  const auto is_in_word = [&](std::size_t at) {
    return at > 0 && at < passage.size() && std::isalnum(static_cast<unsigned char>(passage[at - 1])) != 0 &&
           std::isalnum(static_cast<unsigned char>(passage[at])) != 0;
  };
  std::size_t before = passage.npos;
  for (std::size_t at = passage.find(answer); at != passage.npos; at = passage.find(answer, at + 1)) {
    if (is_in_word(at) || is_in_word(at + answer.size())) continue;
    if (at >= given) return before != passage.npos && given - before < at - given ? before : at;
    before = at;
  }
  return before;
}

/// `cell` is an answer, a list of them, or objects with `text` and `answer_start`, or one that has lists of those.
LabelledText answered(LabelledText row, std::string_view cell, std::optional<std::size_t> start) {
  const nlohmann::json parsed = json_in_cell(cell);
  const auto listed = [](const nlohmann::json& x) { return x.is_array() ? x : nlohmann::json::array({x}); };
  for (const nlohmann::json& each : listed(parsed)) {
    if (!each.is_object() || !each.contains("text")) continue;
    const nlohmann::json starts = listed(each.value("answer_start", nlohmann::json()));
    if (row.answers.empty() && !starts.empty() && starts[0].is_number_unsigned()) start = starts[0].get<std::size_t>();
    for (const nlohmann::json& text : listed(each["text"]))
      row.answers.push_back(text.is_string() ? text.get<std::string>() : "");
  }
  if (row.answers.empty() && !parsed.contains("text"))
    row.answers = list_in(cell).value_or(std::vector{std::string(cell)});
  std::erase_if(row.answers, is_blank);
  for (std::string& answer : row.answers) answer = std::string(trim(answer));
  if (!row.answers.empty()) row.answer_begin = place_of_answer(row.answers.front(), *row.pair, start);
  return row;
}

/// SQuAD's own files have a record for each article.
void add_paragraphs(const std::string& place, std::string_view cell, std::vector<LabelledText>& texts) try {
  for (const nlohmann::json& paragraph : json_in_cell(cell)) {
    for (const nlohmann::json& each : paragraph.at("qas"))
      texts.push_back(answered({place, each.at("question"), paragraph.at("context").get<std::string>()},
                               compact_json(each.at("answers")), {}));
  }
} catch (const nlohmann::json::exception&) {
  throw Error("a paragraph needs a 'context', and 'qas' with a 'question' and its 'answers'");
}

}  // namespace

std::optional<LabelledTexts> answered_rows(const RowTable& table, const LabelRequest& request) {
  ChosenColumns chosen = table.chosen_by(request.columns);
  const std::size_t nested = chosen.empty() ? table.find({"paragraphs"}) : absent_column,
                    starts = table.find({"answer_start"});
  const bool is_nested = nested != absent_column && !table.rows.empty() &&
                         table.rows[0].cells[nested].find("\"qas\"") != std::string::npos;
  if (chosen.empty())
    chosen = {table.find({"question"}), table.find({"context", "passage"}),
              table.find({"answers", "answer", "answer_text"})};
  if (is_nested) {
    chosen = {nested};
  } else if (chosen.size() != 3 || std::ranges::count(chosen, absent_column) > 0) {
    if (!request.task) return std::nullopt;
    throw Error(
        fmt::format("{}: answering needs the columns 'question', 'context' and 'answer'; choose with --columns "
                    "QUESTION,PASSAGE,ANSWER from: {}",
                    table.file, listing(table.columns())));
  }
  LabelledTexts data{.task = EncoderTask::answer, .fields = names_of(chosen, table.columns())};
  for (const Record& row : table.rows) {
    with_context(table.place(row), [&] {
      if (is_nested) return add_paragraphs(table.place(row), row.cells[nested], data.texts);
      data.texts.push_back(
          answered({table.place(row), row.cells[chosen[0]], row.cells[chosen[1]]}, row.cells[chosen[2]],
                   starts == absent_column ? std::nullopt : whole_number<std::size_t>(row.cells[starts])));
    });
  }
  data.incomplete =
      std::erase_if(data.texts, [](const LabelledText& text) { return text.answers.empty() || is_blank(text.text); });
  const auto is_lost = [](const LabelledText& text) { return text.answer_begin == std::string::npos; };
  const auto lost = std::ranges::find_if(data.texts, is_lost);
  if (lost == data.texts.end()) return data;
  // Answers such as yes and no are classes.
  if (!request.task && !is_nested && 2 * std::ranges::count_if(data.texts, is_lost) > std::ssize(data.texts))
    return std::nullopt;
  throw Error(fmt::format(
      "{}: the answer '{}' is not in its passage; copy it from there, or if answers are classes pass --task classify",
      lost->place, excerpt_of(lost->answers.front())));
}

}  // namespace heed
