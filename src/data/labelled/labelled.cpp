#include "data/labelled/labelled.hpp"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <set>

#include "data/formats/formats.hpp"
#include "data/labelled/answers.hpp"
#include "data/labelled/label_columns.hpp"
#include "data/labelled/tags.hpp"
#include "support/json.hpp"
#include "support/option_values.hpp"
#include "support/utf8.hpp"
#include "support/words.hpp"

namespace heed {
namespace {

using Cells = std::vector<std::string>;

std::optional<double> finite_number(std::string_view cell) {
  const auto number = whole_number<double>(cell.starts_with('+') ? cell.substr(1) : cell);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

/// How spreadsheets and data frames write a number that is missing.
bool is_missing_number(std::string_view cell) {
  constexpr std::array marks{"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?"};
  return std::ranges::count(marks, comparable_name(cell)) > 0;
}

Cells split_labels(std::string_view cell, char separator) {
  Cells parts;
  for (std::size_t start = 0, end = 0; end < cell.size(); start = end + 1) {
    end = std::min(cell.find(separator, start), cell.size());
    if (!is_blank(cell.substr(start, end - start))) parts.emplace_back(trim(cell.substr(start, end - start)));
  }
  return parts;
}

/// The character that parts several labels in a cell, or 0. It does if the parts recur in other combinations.
char label_separator(const Cells& cells, bool is_known_to_have_several) {
  const std::set<std::string> whole(cells.begin(), cells.end());
  for (const char separator : {'|', ';', ','}) {
    std::set<std::string> parts;
    std::size_t count = 0;
    for (const std::string& cell : whole) {
      const Cells own = split_labels(cell, separator);
      parts.insert(own.begin(), own.end());
      count += std::max<std::size_t>(own.size(), 1);
    }
    if (count > whole.size() && (is_known_to_have_several || parts.size() < whole.size() + (separator == '|' ? 1 : 0)))
      return separator;
  }
  return 0;
}

/// Numbers are classes if they are whole, and few or named as classes.
bool holds_measures(const Cells& cells, const std::string& name) {
  std::set<double> values;
  std::size_t others = 0, numbers = 0;
  for (const std::string& cell : cells) {
    const auto number = finite_number(cell);
    if (number) values.insert(*number);
    numbers += number ? 1 : 0;
    others += number || is_missing_number(cell) ? 0 : 1;
  }
  if (10 * others > numbers) return false;
  constexpr std::array class_names{"label", "labels", "class", "category", "intent", "topic"};
  const bool are_ids = std::ranges::count(class_names, comparable_name(name)) > 0 && 2 * values.size() <= numbers;
  return std::ranges::any_of(values, [](double value) { return value != std::trunc(value); }) ||
         (values.size() > 20 && !are_ids);
}

/// Replaces decimal commas. Throws Error if they could as well part thousands, or labels.
void settle_commas(Cells& cells, const RowTable& table, bool is_known_to_be_number) {
  const auto has_comma = [](const std::string& cell) { return cell.find(',') != std::string::npos; };
  const auto is_number = [](const std::string& cell) {
    return is_missing_number(cell) || finite_number(replace_all(cell, ",", "."));
  };
  const auto first = std::ranges::find_if(cells, has_comma);
  if (first == cells.end() || !std::ranges::all_of(cells, is_number)) return;
  const std::string place = table.place(table.rows[first - cells.begin()]);
  if (!is_known_to_be_number)
    throw Error(
        fmt::format("{}: '{}' may be a number or two labels; pass --task regress or --task classify", place, *first));
  if (std::ranges::all_of(
          cells, [&](const std::string& cell) { return !has_comma(cell) || cell.size() - cell.find(',') == 4; }))
    throw Error(
        fmt::format("{}: the comma in '{}' may mark decimals or thousands; write the numbers without", place, *first));
  for (std::string& cell : cells) cell = replace_all(cell, ",", ".");
}

/// The labels of each row. Lists of 0 and 1 that all have one length say yes or no to each label.
std::vector<Cells> labels_in(const Cells& cells, std::optional<bool> has_several) {
  const char separator = has_several == false ? '\0' : label_separator(cells, has_several.has_value());
  std::vector<Cells> labels;
  bool are_truths = true;
  for (const std::string& cell : cells) {
    const auto list = list_in(cell);
    labels.push_back(list ? *list : split_labels(cell, separator));
    are_truths = are_truths && list && list->size() > 1 && list->size() == labels.front().size() &&
                 std::ranges::all_of(*list, [](const std::string& each) { return truth_of(each).has_value(); });
  }
  for (Cells& row : std::span(labels).first(are_truths ? labels.size() : 0)) {
    const Cells truths = std::exchange(row, {});
    for (std::size_t i = 0; i < truths.size(); ++i) {
      if (truth_of(truths[i]) == true) row.push_back(std::to_string(i));
    }
  }
  return labels;
}

std::vector<Cells> labels_by_columns(const RowTable& table, const ChosenColumns& columns) {
  std::vector<Cells> labels(table.rows.size());
  for (std::size_t row = 0; row < labels.size(); ++row) {
    for (const std::size_t i : columns) {
      if (truth_of(table.rows[row].cells[i]) == true)
        labels[row].push_back(table.names[i].empty() ? std::to_string(i + 1) : table.names[i]);
    }
  }
  return labels;
}

LabelledTexts labelled_rows(const RowTable& table, const LabelRequest& request) {
  const auto [texts, label_columns] = choose_label_columns(table, request);
  LabelledTexts data{.fields = names_of(texts, table.columns())};
  for (const std::size_t i : texts) data.text_columns.push_back(table.names[i]);
  for (const std::size_t i : label_columns) data.label_columns.push_back(table.names[i]);
  if (!label_columns.empty()) data.fields += " > " + names_of(label_columns, table.columns());

  Cells cells;
  for (const Record& row : table.rows)
    cells.emplace_back(label_columns.size() == 1 ? trim(row.cells[label_columns[0]]) : "");
  if (request.task != EncoderTask::classify) settle_commas(cells, table, request.task.has_value());
  // Pairs with a score are for judging embeddings.
  const bool has_numbers =
      label_columns.size() == 1 &&
      (request.task ? request.task != EncoderTask::classify : holds_measures(cells, table.names[label_columns[0]]));
  data.task = label_columns.empty() ? EncoderTask::embed : has_numbers ? EncoderTask::regress : EncoderTask::classify;
  std::vector<Cells> labels(cells.size());
  if (data.task == EncoderTask::classify)
    labels = label_columns.size() > 1 ? labels_by_columns(table, label_columns)
                                      : labels_in(cells, request.has_several_labels);
  data.has_several_labels =
      request.has_several_labels.value_or(std::ranges::any_of(labels, [](const Cells& row) { return row.size() > 1; }));

  for (std::size_t i = 0; i < cells.size(); ++i) {
    const Record& row = table.rows[i];
    LabelledText text{.place = table.place(row), .text = row.cells[texts[0]], .labels = std::move(labels[i])};
    if (texts.size() == 2) text.pair = row.cells[texts[1]];
    if (text.labels.size() > 1 && !data.has_several_labels)
      throw Error(text.place + ": this row has several labels, where the model gives one");
    const bool lacks_label =
        has_numbers ? is_missing_number(cells[i])
                    : data.task == EncoderTask::classify && !data.has_several_labels && text.labels.empty();
    const bool lacks_text = data.task == EncoderTask::embed ? is_blank(text.text) || is_blank(*text.pair)
                                                            : is_blank(text.text + text.pair.value_or(""));
    if (lacks_label || lacks_text) {
      ++data.incomplete;
      continue;
    }
    if (has_numbers && !finite_number(cells[i]))
      throw Error(fmt::format("{}: '{}' is not a number, as the other rows have", text.place, excerpt_of(cells[i])));
    if (has_numbers) text.number = *finite_number(cells[i]);
    data.texts.push_back(std::move(text));
  }
  return data;
}

LabelledTexts read_labelled_file(TextStream text, const LabelRequest& request) {
  const bool may_tag = request.task.value_or(EncoderTask::tag) == EncoderTask::tag;
  const std::string_view head = text.peek(format_head_bytes);
  if (may_tag && !starts_json_records(trim(head)) && starts_conll(head, request.task.has_value()))
    return {.task = EncoderTask::tag, .fields = "CoNLL", .texts = read_conll(std::move(text), request.columns)};
  const RowTable table = read_rows(std::move(text), request.columns);
  if (request.columns.empty() && table.find({"messages", "conversations"}) != absent_column &&
      table.find({"text"}) == absent_column)
    throw Error(table.file + ": it holds conversations, which are for a language model and not for an encoder");
  const bool may_answer = request.task.value_or(EncoderTask::answer) == EncoderTask::answer;
  if (auto answered = may_answer ? answered_rows(table, request) : std::nullopt) return std::move(*answered);
  if (auto tagged = may_tag ? tagged_rows(table, request) : std::nullopt) return std::move(*tagged);
  if (request.task == EncoderTask::tag)
    throw Error(table.file +
                ": a tagger needs a CoNLL file, or records with 'tokens' and 'tags' or with 'text' and 'spans'");
  return labelled_rows(table, request);
}

}  // namespace

std::string label_key(std::string_view label) {
  const auto number = finite_number(trim(label));
  return number && label.find('.') != std::string_view::npos ? fmt::format("{}", *number) : comparable_name(label);
}

LabelledTexts read_labelled(const std::vector<std::string>& paths, LabelRequest request, const ReadOptions& options) {
  LabelledTexts all = read_labelled_file(TextStream(paths.front(), options), request);
  request = all.request_like(request.columns);
  for (const std::string& path : std::span(paths).subspan(1)) {
    LabelledTexts more = read_labelled_file(TextStream(path, options), request);
    std::ranges::move(more.texts, std::back_inserter(all.texts));
    all.incomplete += more.incomplete;
  }
  all.incomplete +=
      std::erase_if(all.texts, [](const LabelledText& text) { return !text.pair && is_blank(text.text); });
  if (all.texts.empty()) throw Error(paths.front() + ": no row has both a text and a label");
  return all;
}

bool seems_labelled(const std::string& path, const ReadOptions& options) {
  TextStream text(path, options);
  const std::string head(text.peek(format_head_bytes));
  if (!holds_records(text, head)) return starts_conll(head, false);
  bool has_labels = false;
  for_each_row(std::move(text), "", 1000,
               [&](const RowTable& table) { has_labels = std::ranges::any_of(table.names, is_named_as_label); });
  return has_labels;
}

std::string labelled_json_lines(const LabelledTexts& kind, const std::vector<LabelledText>& texts) {
  std::string lines;
  for (const LabelledText& text : texts) {
    Json json{{"text", text.text}};
    if (text.pair) json["text_pair"] = *text.pair;
    if (kind.task == EncoderTask::answer) {
      const std::size_t start = count_characters(std::string_view(*text.pair).substr(0, text.answer_begin));
      json = {{"question", text.text}, {"context", *text.pair}, {"answers", text.answers}, {"answer_start", start}};
    }
    if (kind.task == EncoderTask::regress) json["label"] = text.number;
    if (kind.task == EncoderTask::classify)
      json["label"] = kind.has_several_labels ? Json(text.labels) : Json(text.labels[0]);
    if (kind.task == EncoderTask::tag) json["spans"] = Json::array();
    for (const auto& [begin, end, label] : text.spans) {
      json["spans"].push_back({{"start", count_characters(std::string_view(text.text).substr(0, begin))},
                               {"end", count_characters(std::string_view(text.text).substr(0, end))},
                               {"label", label}});
    }
    lines += compact_json(json) + '\n';
  }
  return lines;
}

}  // namespace heed
