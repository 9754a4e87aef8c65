#include "data/labelled/answers.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <cctype>
#include <nlohmann/json.hpp>
#include <set>

#include "support/json.hpp"
#include "support/option_values.hpp"
#include "support/utf8.hpp"
#include "support/words.hpp"

namespace heed {
namespace {

constexpr std::size_t longest_answer = 4096;

/// A Python literal, as pandas writes one to a cell, with or without NumPy's arrays.
std::string python_as_json(std::string_view cell) {
  std::string json;
  for (std::size_t i = 0; i < cell.size(); ++i) {
    if (const char quote = cell[i]; quote == '\'' || quote == '"') {
      std::string text;
      for (++i; i < cell.size() && cell[i] != quote; ++i) {
        const bool is_escape = cell[i] == '\\' && ++i < cell.size();
        if (i < cell.size()) text += is_escape && (cell[i] == 'n' || cell[i] == 't') ? ' ' : cell[i];
      }
      json += json_string(text);
    } else if (cell.substr(i).starts_with("dtype=") && json.ends_with(',')) {
      json.pop_back();
      i = std::min(cell.find(')', i), cell.size());
    } else if (std::string_view("{}[]:,0123456789").find(quote) != std::string_view::npos) {
      json += quote;
    }
  }
  return json;
}

/// Null unless it is JSON, or such a literal of objects.
nlohmann::json json_in_cell(std::string_view cell) try {
  const std::string text = cell.starts_with("{'") || cell.starts_with("[{'") ? python_as_json(cell) : std::string(cell);
  check_json_limits(text);
  return parse_json(text);
} catch (const nlohmann::json::exception&) {
  return {};
}

/// The size of the start of `text` that is `answer`, but for case and spacing; or 0.
std::size_t matching_size(std::string_view text, std::string_view answer) {
  const auto next_letter = [](std::string_view& rest) {
    char32_t code = ' ';
    while (!rest.empty() && is_space(code)) code = take_character(rest).code;
    return utf8proc_tolower(static_cast<utf8proc_int32_t>(code));
  };
  std::string_view rest = text;
  if (is_space(take_character(rest).code)) return 0;
  for (rest = text; !answer.empty();) {
    if (next_letter(rest) != next_letter(answer)) return 0;
  }
  return text.size() - rest.size();
}

/// The part of the passage that is the answer, nearest to the character `start`; or nothing. A part of a word counts
/// only there.
std::string_view find_answer(std::string_view answer, std::string_view passage, std::optional<double> start) {
  std::string_view rest = passage, best;
  for (int i = 0; i < start.value_or(0) && !rest.empty(); ++i) take_character(rest);
  const auto is_in_word = [&](std::size_t at) {
    return at > 0 && at < passage.size() && std::isalnum(static_cast<unsigned char>(passage[at - 1])) != 0 &&
           std::isalnum(static_cast<unsigned char>(passage[at])) != 0;
  };
  if (start && rest.starts_with(answer)) return rest.substr(0, answer.size());
  const auto rank = [&](std::string_view part) {
    return std::pair(part != answer, std::abs(part.data() - rest.data()));
  };
  for (std::size_t at = 0; at < passage.size(); ++at) {
    const std::string_view part = passage.substr(
        at, is_in_word(at) || !starts_character(passage[at]) ? 0 : matching_size(passage.substr(at), answer));
    if (!part.empty() && !is_in_word(at + part.size()) && (best.empty() || rank(part) < rank(best))) best = part;
  }
  return best;
}

/// `cell` is an answer, a list of them, or objects with `text` and `answer_start`, or one that has lists of those.
LabelledText answered(LabelledText row, std::string_view cell, std::optional<double> start) {
  const nlohmann::json parsed = json_in_cell(cell);
  const auto listed = [](const nlohmann::json& x) { return x.is_array() ? x : nlohmann::json::array({x}); };
  for (const nlohmann::json& each : listed(parsed)) {
    if (!each.is_object() || !each.contains("text")) continue;
    const nlohmann::json starts = listed(each.value("answer_start", nlohmann::json()));
    if (row.answers.empty() && !starts.empty())
      start = whole_number<double>(starts[0].is_string() ? starts[0].get<std::string>() : compact_json(starts[0]));
    for (const nlohmann::json& text : listed(each["text"]))
      row.answers.push_back(text.is_string() ? text.get<std::string>() : "");
  }
  if (row.answers.empty() && !parsed.contains("text"))
    row.answers = list_in(cell).value_or(std::vector{std::string(cell)});
  std::erase_if(row.answers, is_blank);
  for (std::string& answer : row.answers) answer = std::string(trim(answer));
  if (row.answers.empty()) return row;
  std::string& answer = row.answers.front();
  if (answer.size() > longest_answer) throw Error("the answer is longer than 4,096 bytes");
  std::string_view found = find_answer(answer, *row.pair, start);
  if (found.empty() && answer.ends_with('.'))
    found = find_answer(trim(std::string_view(answer).substr(0, answer.size() - 1)), *row.pair, {});
  row.answer_begin = found.empty() ? std::string::npos : found.data() - row.pair->data();
  if (!found.empty()) answer = found;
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
  const std::size_t answers = table.find({"answers", "answer", "answer_text"});
  if (chosen.empty()) chosen = {table.find({"question"}), table.find({"context", "passage"}), answers};
  const bool is_complete = chosen.size() == 3 && std::ranges::count(chosen, absent_column) == 0;
  if (!request.task && !is_nested && !(is_complete && chosen[2] == answers)) return std::nullopt;
  if (is_nested) {
    chosen = {nested};
  } else if (!is_complete) {
    throw Error(
        fmt::format("{}: answering needs the columns 'question', 'context' and 'answer'; choose with --columns "
                    "QUESTION,PASSAGE,ANSWER from: {}",
                    table.file, listing(table.columns())));
  }
  LabelledTexts data{.task = EncoderTask::answer, .fields = names_of(chosen, table.columns())};
  data.text_columns = {is_nested ? "question" : table.names[chosen[0]], is_nested ? "context" : table.names[chosen[1]]};
  for (const Record& row : table.rows) {
    with_context(table.place(row), [&] {
      if (is_nested) return add_paragraphs(table.place(row), row.cells[nested], data.texts);
      data.texts.push_back(answered({table.place(row), row.cells[chosen[0]], row.cells[chosen[1]]},
                                    row.cells[chosen[2]],
                                    starts == absent_column ? std::nullopt : whole_number<double>(row.cells[starts])));
    });
  }
  data.incomplete = std::erase_if(data.texts, [](const LabelledText& text) {
    return text.answers.empty() || is_blank(text.text) || is_blank(*text.pair);
  });
  const auto is_lost = [](const LabelledText& text) { return text.answer_begin == std::string::npos; };
  const auto lost = std::ranges::find_if(data.texts, is_lost);
  if (lost == data.texts.end()) return data;
  // Answers such as yes and no are classes.
  std::set<std::string> kinds;
  for (const LabelledText& text : data.texts) kinds.insert(label_key(text.answers.front()));
  if (!request.task && !is_nested && kinds.size() <= std::min<std::size_t>(20, data.texts.size() / 2) &&
      2 * std::ranges::count_if(data.texts, is_lost) >= std::ssize(data.texts))
    return std::nullopt;
  throw Error(fmt::format(
      "{}: the answer '{}' is not in its passage; an encoder can only point at one, and a language model can write it",
      lost->place, excerpt_of(lost->answers.front())));
}

}  // namespace heed
