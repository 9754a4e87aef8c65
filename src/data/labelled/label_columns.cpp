#include "data/labelled/label_columns.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <set>

#include "support/words.hpp"

namespace heed {
namespace {

/// What a column's cells are like, over all rows.
struct ColumnContent {
  ColumnContent(const RowTable& table, std::size_t column) {
    std::set<std::string_view> values;
    std::size_t words = 0, lists = 0;
    for (const Record& row : table.rows) {
      const std::string_view cell = trim(row.cells[column]);
      if (cell.empty()) continue;
      ++filled;
      values.insert(cell);
      // Scripts without spaces have about one word in six bytes.
      words += std::ranges::count(cell, ' ') + 1 + std::ranges::count_if(cell, [](char byte) { return byte < 0; }) / 6;
      lists += cell.starts_with('[') && cell.ends_with(']') ? 1 : 0;
      is_truth = is_truth && truth_of(cell);
      is_date = is_date && cell.size() >= 8 && std::isdigit(static_cast<unsigned char>(cell[0])) != 0 &&
                std::ranges::count_if(cell.substr(0, 8),
                                      [](char byte) { return byte == '-' || byte == '/' || byte == '.'; }) == 2;
      has_fraction = has_fraction || cell.find_first_of(".,") != std::string_view::npos;
    }
    distinct = values.size();
    is_list = 2 * lists > filled;
    is_prose = !is_list && words >= 4 * filled && filled > 0;
  }

  bool varies() const { return 2 * distinct > filled; }

  std::size_t filled = 0, distinct = 0;
  bool is_truth = true, is_date = true, has_fraction = false, is_list = false, is_prose = false;
};

ChosenColumns by_names(const RowTable& table, const std::vector<std::string>& names) {
  ChosenColumns chosen;
  for (const std::string& name : names) chosen.push_back(name.empty() ? absent_column : table.find({name}));
  return std::ranges::count(chosen, absent_column) > 0 ? ChosenColumns() : chosen;
}

ChosenColumns named_texts(const RowTable& table, const std::vector<std::string>& known) {
  for (const std::vector<std::string>& names :
       {known, {"text", "text_pair"}, {"text"}, {"question", "context"}, {"question", "passage"}}) {
    if (ChosenColumns chosen = by_names(table, names);
        !chosen.empty() && (known.empty() || names.size() == known.size()))
      return chosen;
  }
  return {};
}

class ColumnSurvey {
 public:
  explicit ColumnSurvey(const RowTable& table) : table_(table), columns_(table.columns()) {
    for (std::size_t i = 0; i < columns_.size(); ++i) contents_.emplace_back(table, i);
  }

  bool holds_texts(std::size_t i) const {
    const ColumnContent& content = contents_[i];
    if (!columns_[i].is_candidate() || content.is_list) return false;
    if (is_named_as_label(columns_[i].name)) return content.is_prose && content.varies();
    return content.is_prose ? 20 * content.distinct > content.filled : content.varies() && !columns_[i].is_metadata;
  }

  /// Sentences, or if there are too few such columns any that vary.
  ChosenColumns texts(std::size_t wanted) const {
    const ChosenColumns prose = where([&](std::size_t i) { return holds_texts(i) && contents_[i].is_prose; });
    return prose.size() >= wanted ? prose : where([&](std::size_t i) { return holds_texts(i); });
  }

  ChosenColumns labels(const ChosenColumns& texts) const {
    const auto is_free = [&](std::size_t i) {
      return std::ranges::count(texts, i) == 0 && contents_[i].filled > 0 && !contents_[i].is_date;
    };
    if (const std::size_t named = table_.find({"label_text", "label_name", "label", "labels"});
        named != absent_column && is_free(named))
      return {named};
    ChosenColumns others = where(is_free);
    if (others.size() == 1 && texts.size() == 1) return others;
    // Neither ids nor constants.
    ChosenColumns likely = where([&](std::size_t i) {
      const bool is_measure = !columns_[i].holds_text && contents_[i].has_fraction;
      return is_free(i) &&
             (is_named_as_label(columns_[i].name) ||
              (contents_[i].distinct > 1 && (!contents_[i].varies() || is_measure || contents_[i].is_list)));
    });
    // In a short table labels hardly recur, so the one column that is no id is taken.
    ChosenColumns words =
        where([&](std::size_t i) { return is_free(i) && columns_[i].is_candidate() && !columns_[i].is_metadata; });
    if (likely.empty() && words.size() == 1 && texts.size() == 1) return words;
    if (std::ranges::all_of(likely, [&](std::size_t i) { return contents_[i].is_truth; })) return likely;
    ChosenColumns named = where([&](std::size_t i) { return is_free(i) && is_named_as_label(columns_[i].name); });
    if (named.size() == 1) return named;
    if (likely.size() == 1) return likely;
    refuse("which column holds the labels", "TEXT,LABEL");
  }

  bool are_truths(std::span<const std::size_t> chosen) const {
    return std::ranges::all_of(chosen, [&](std::size_t i) { return contents_[i].is_truth; });
  }

  [[noreturn]] void refuse(std::string_view what, std::string_view form) const {
    throw Error(fmt::format("{}: it is unclear {}; choose with --columns {} from: {}", table_.file, what, form,
                            listing(columns_)));
  }

 private:
  ChosenColumns where(const std::function<bool(std::size_t)>& test) const {
    ChosenColumns found;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (test(i)) found.push_back(i);
    }
    return found;
  }

  const RowTable& table_;
  std::vector<Column> columns_;
  std::vector<ColumnContent> contents_;
};

}  // namespace

bool is_named_as_label(const std::string& name) {
  constexpr std::array names{"label",  "labels", "label_text", "label_name", "gold_label", "class",     "classes",
                             "intent", "topic",  "category",   "categories", "sentiment",  "target",    "tag",
                             "tags",   "y",      "score",      "rating",     "stars",      "relevance", "similarity"};
  return std::ranges::count(names, comparable_name(name)) > 0;
}

std::optional<bool> truth_of(std::string_view cell) {
  const std::string key = cell.size() > 8 ? "?" : label_key(cell);
  if (key == "1" || key == "true" || key == "yes") return true;
  if (key.empty() || key == "0" || key == "false" || key == "no") return false;
  return std::nullopt;
}

LabelColumns choose_label_columns(const RowTable& table, const LabelRequest& request) {
  const ColumnSurvey survey(table);
  const bool embeds = request.task == EncoderTask::embed;
  if (!request.columns.empty()) {
    const ChosenColumns chosen = table.chosen_by(request.columns);
    if (chosen.size() == 2 && (embeds || (!request.task && survey.holds_texts(chosen[1])))) return {chosen, {}};
    const int texts = chosen.size() > 2 && !survey.are_truths({&chosen[1], 1}) ? 2 : 1;
    const ChosenColumns labels(chosen.begin() + texts, chosen.end());
    if (labels.empty() || (labels.size() > 1 && !survey.are_truths(labels)))
      throw UsageError(
          "--columns takes TEXT,LABEL or TEXT,TEXT,LABEL; or a column of 0 and 1 for each of several labels");
    return {{chosen.begin(), chosen.begin() + texts}, labels};
  }
  ChosenColumns texts =
      named_texts(table, embeds && request.text_columns.empty() ? std::vector<std::string>(2) : request.text_columns);
  const std::size_t wanted = embeds ? 2 : request.text_columns.size();
  if (texts.empty()) texts = survey.texts(std::max<std::size_t>(wanted, 1));
  if (texts.empty() || texts.size() > 2 || (wanted > 0 && texts.size() != wanted))
    survey.refuse(wanted == 2 ? "which two columns hold the texts" : "which column holds the texts",
                  wanted == 2 ? "TEXT,TEXT[,LABEL]" : "TEXT[,TEXT],LABEL");
  if (const ChosenColumns known = by_names(table, request.label_columns); !known.empty()) return {texts, known};
  ChosenColumns labels =
      embeds && table.find({"score", "label", "similarity"}) == absent_column ? ChosenColumns() : survey.labels(texts);
  // A question and its answer are a pair, even if the answers are short or recur.
  if (!request.task && texts.size() == 1 && labels.size() == 1 && survey.holds_texts(labels[0]) &&
      table.rows.size() >= 50)
    return {{std::min(texts[0], labels[0]), std::max(texts[0], labels[0])}, {}};
  if (labels.empty() && (texts.size() == 1 || (request.task && !embeds)))
    survey.refuse("which column holds the labels", "TEXT,LABEL");
  return {texts, labels};
}

ChosenColumns choose_text_columns(const RowTable& table, std::string_view option,
                                  const std::vector<std::string>& known) {
  ChosenColumns chosen = option.empty() ? named_texts(table, known) : table.chosen_by(option);
  if (chosen.empty() && known.size() < 2) chosen = ColumnRequest::text("").choose(table.columns(), table.file, {});
  const ColumnSurvey survey(table);
  if (chosen.empty()) chosen = survey.texts(2);
  if (chosen.size() > 2 || (!known.empty() && chosen.size() != known.size()))
    survey.refuse(
        known.size() == 2 ? "which two columns hold the pairs that this model reads" : "which column holds the texts",
        known.size() == 2 ? "TEXT,TEXT" : "TEXT");
  return chosen;
}

}  // namespace heed
