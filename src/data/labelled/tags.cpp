#include "data/labelled/tags.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "data/labelled/label_columns.hpp"
#include "data/lines.hpp"
#include "support/json.hpp"
#include "support/option_values.hpp"
#include "support/utf8.hpp"
#include "support/words.hpp"

namespace heed {
namespace {

/// Of the schemes BIO, BIOES and BILOU.
bool has_tag_prefix(std::string_view tag) {
  return tag.size() > 2 && tag[1] == '-' && std::string_view("BIESLU").find(tag[0]) != std::string_view::npos;
}

/// Joins words with spaces, and their tags into spans. A tag without a prefix, such as a part of speech, spans one
/// word.
class TaggedWords {
 public:
  explicit TaggedWords(std::string place) : result{std::move(place)} {}

  void add(std::string_view word, std::string_view tag) {
    if (!result.text.empty()) result.text += ' ';
    const std::size_t begin = result.text.size();
    result.text += word;
    const char prefix = has_tag_prefix(tag) ? tag[0] : 'S';
    const std::string label(has_tag_prefix(tag) ? tag.substr(2) : tag);
    if (is_open_ && prefix != 'B' && prefix != 'S' && prefix != 'U' && result.spans.back().label == label) {
      result.spans.back().end = result.text.size();
    } else if (tag != "O" && !is_blank(word)) {
      result.spans.push_back({begin, result.text.size(), label});
    }
    is_open_ = (prefix == 'B' || prefix == 'I') && !result.spans.empty();
  }

  LabelledText result;

 private:
  bool is_open_ = false;
};

std::vector<std::string_view> conll_fields(std::string_view line) {
  line = trim(line);
  if (line.starts_with("-DOCSTART-") || (line.starts_with("# ") && line.find_first_of("=:") != std::string_view::npos &&
                                         line.find('\t') == std::string_view::npos))
    return {};
  if (line.find('\t') == std::string_view::npos) return split_words(line);
  std::vector<std::string_view> fields;
  for (std::size_t start = 0, end = 0; end < line.size(); start = end + 1) {
    end = std::min(line.find('\t', start), line.size());
    fields.push_back(trim(line.substr(start, end - start)));
  }
  return fields;
}

bool is_conll_u(std::span<const std::string_view> fields) {
  return fields.size() == 10 && !fields[0].empty() &&
         fields[0].find_first_not_of("0123456789.-") == std::string_view::npos;
}

/// `[start, end, label]`, or an object with such members. They count characters.
LabelledSpan span_of(const nlohmann::json& span, const std::vector<std::size_t>& bytes) {
  const auto member = [&](std::size_t number, std::initializer_list<const char*> keys) -> const nlohmann::json& {
    if (span.is_array() && span.size() == 3) return span[number];
    for (const char* key : keys) {
      if (span.is_object() && span.contains(key)) return span[key];
    }
    throw Error(fmt::format("a span lacks its '{}'", *keys.begin()));
  };
  const nlohmann::json &begin = member(0, {"start", "begin", "start_offset"}), &end = member(1, {"end", "end_offset"});
  const nlohmann::json& names = member(2, {"label", "type", "entity", "entity_group", "tag", "labels"});
  const nlohmann::json& label = names.is_array() && names.size() == 1 ? names[0] : names;
  if (!begin.is_number_unsigned() || !end.is_number_unsigned() || begin >= end || end >= bytes.size() ||
      !label.is_string())
    throw Error(fmt::format("the span {} needs a label, and a start before an end within the text's {} characters",
                            excerpt_of(compact_json(span)), bytes.size() - 1));
  return {bytes[begin.get<std::size_t>()], bytes[end.get<std::size_t>()], label.get<std::string>()};
}

std::vector<LabelledSpan> spans_in(std::string_view cell, std::string_view text) {
  if (is_blank(cell)) return {};
  std::vector<std::size_t> bytes{0};
  for (std::string_view rest = text; !rest.empty();) bytes.push_back(bytes.back() + take_character(rest).bytes.size());
  check_json_limits(cell);
  nlohmann::json list;
  try {
    list = parse_json(cell);
  } catch (const nlohmann::json::exception&) {  // it is refused below
  }
  if (!list.is_array()) throw Error("the spans are not a JSON list");
  std::vector<LabelledSpan> spans;
  for (const nlohmann::json& element : list) {
    LabelledSpan span = span_of(element, bytes);
    const std::string_view inner = trim(text.substr(span.begin, span.end - span.begin));
    if (inner.empty()) throw Error(fmt::format("the span {} covers no text", excerpt_of(compact_json(element))));
    span.begin = inner.data() - text.data();
    span.end = span.begin + inner.size();
    spans.push_back(std::move(span));
  }
  std::ranges::sort(spans);
  spans.erase(std::unique(spans.begin(), spans.end()), spans.end());
  if (std::ranges::adjacent_find(spans, [](const auto& a, const auto& b) { return a.end > b.begin; }) != spans.end())
    throw Error("two spans overlap, and a tagger gives each word one tag");
  return spans;
}

LabelledText tagged_words(const std::string& place, std::string_view words_cell, std::string_view tags_cell) {
  const auto words = list_in(words_cell), tags = list_in(tags_cell);
  if (!words || !tags || words->size() != tags->size())
    throw Error("the words and the tags are not lists of one length");
  TaggedWords sentence(place);
  for (std::size_t i = 0; i < words->size(); ++i) {
    if (whole_number<int>((*tags)[i])) throw Error("the tags are numbers; write their names, such as O and B-PER");
    sentence.add((*words)[i], (*tags)[i]);
  }
  return sentence.result;
}

}  // namespace

bool starts_conll(std::string_view head, bool any_tags) {
  std::size_t lines = 0, tagged = 0, outside = 0;
  for (std::size_t start = 0, end = 0; end < head.size() && lines < 2000; start = end + 1) {
    end = std::min(head.find_first_of("\r\n", start), head.size());
    const std::vector<std::string_view> fields = conll_fields(head.substr(start, end - start));
    if (fields.empty()) continue;
    ++lines;
    if (fields.size() < 2) continue;
    const bool is_plain = any_tags && fields[0].find_first_of(" {[") == std::string_view::npos && fields.size() <= 10;
    outside += is_plain || is_conll_u(fields) || fields.back() == "O" ? 1 : 0;
    tagged += !is_plain && has_tag_prefix(fields.back()) ? 1 : 0;
  }
  return outside > 0 && 10 * (outside + tagged) >= 9 * lines;
}

std::vector<LabelledText> read_conll(TextStream text, std::string_view columns) {
  std::vector<std::size_t> numbers;
  const ColumnRequest request = ColumnRequest::pair(columns);
  for (const std::string& part : request.parts()) numbers.push_back(whole_number<std::size_t>(part).value_or(0) - 1);
  if (std::ranges::count(numbers, absent_column) > 0)
    throw UsageError("for a CoNLL file, --columns takes the numbers of the word and the tag, such as 1,2");
  LineReader lines(std::move(text));
  std::vector<LabelledText> texts;
  std::optional<TaggedWords> sentence;
  for (std::string line; lines.next(line) || sentence; line.clear()) {
    const std::vector<std::string_view> fields = conll_fields(line);
    if (fields.empty() && sentence) texts.push_back(std::exchange(sentence, {})->result);
    // CoNLL-U has lines for contractions and elided words beside those for the words.
    if (fields.empty() || (is_conll_u(fields) && !whole_number<int>(fields[0]))) continue;
    const std::string place = fmt::format("{}:{}", lines.name(), lines.line_number());
    const auto [word, tag] = !numbers.empty()     ? std::pair(numbers[0], numbers[1])
                             : is_conll_u(fields) ? std::pair<std::size_t, std::size_t>(1, 3)
                                                  : std::pair<std::size_t, std::size_t>(0, fields.size() - 1);
    if (std::max(word, tag) >= fields.size() || word == tag || fields[tag].empty())
      throw Error(place + ": this line needs a word and its tag; a blank line ends a sentence");
    const bool is_header =
        texts.empty() && !sentence && is_column_label(fields[tag]) && fields[tag].size() > 2 && fields[tag][1] >= 'a';
    if (!is_header) (sentence ? *sentence : sentence.emplace(place)).add(fields[word], fields[tag]);
  }
  return texts;
}

std::optional<LabelledTexts> tagged_rows(const RowTable& table, const LabelRequest& request) {
  const auto any_cell_starts = [&](std::size_t column, std::initializer_list<std::string_view> starts) {
    return column != absent_column && std::ranges::any_of(table.rows, [&](const Record& row) {
             const std::string start = replace_all(row.cells[column].substr(0, 8), " ", "");
             return std::ranges::any_of(starts, [&](std::string_view each) { return start.starts_with(each); });
           });
  };
  ChosenColumns chosen = table.chosen_by(request.columns);
  if (chosen.empty()) {
    const std::size_t spans = table.find({"spans", "entities", "annotations", "label", "labels"});
    chosen = {table.find({"tokens", "words"}),
              table.find({"ner_tags", "tags", "labels", "label", "ner", "pos_tags", "upos"})};
    if (any_cell_starts(spans, {"[{", "[["}) ||
        (request.task == EncoderTask::tag && chosen[0] == absent_column && spans != absent_column))
      chosen = {choose_text_columns(table, "", {}).front(), spans};
  }
  if (chosen.size() != 2 || !any_cell_starts(chosen[1], {"["})) return std::nullopt;
  const bool has_words = chosen[0] != absent_column && list_in(table.rows.front().cells[chosen[0]]);
  if (!has_words &&
      (chosen[0] == absent_column || (request.task != EncoderTask::tag && !any_cell_starts(chosen[1], {"[{", "[["}))))
    return std::nullopt;
  LabelledTexts data{.task = EncoderTask::tag, .fields = names_of(chosen, table.columns())};
  for (const Record& row : table.rows) {
    const std::string place = table.place(row), &text = row.cells[chosen[0]], &tags = row.cells[chosen[1]];
    data.texts.push_back(with_context(place, [&] {
      return has_words ? tagged_words(place, text, tags)
                       : LabelledText{.place = place, .text = text, .spans = spans_in(tags, text)};
    }));
  }
  return data;
}

}  // namespace heed
