#include "render/evaluation.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "render/captions.hpp"
#include "support/json.hpp"
#include "support/printable.hpp"
#include "support/words.hpp"

namespace heed::inspect {
namespace {

using inference::LabelEvaluation;

constexpr std::size_t most_listed = 10;

std::int64_t confusions(const LabelEvaluation& evaluation, std::size_t given, std::size_t predicted) {
  const auto found = evaluation.confusion.find({given, predicted});
  return found == evaluation.confusion.end() ? 0 : found->second;
}

std::string class_table(const LabelEvaluation& evaluation, std::span<const std::string> names) {
  const int column = std::max(widest_of(names), 5);
  std::string text = fmt::format("\n{}  precision  recall      F1  support\n", padded("Class", column));
  for (std::size_t i = 0; i < names.size(); ++i) {
    const ClassCounts& counts = evaluation.counts[i];
    if (counts.support + counts.predicted == 0) continue;
    text += fmt::format("{}  {:9.2f} {:7.2f} {:7.2f} {:8}\n", padded(names[i], column), counts.precision(),
                        counts.recall(), counts.f1(), counts.support);
  }
  return text;
}

std::string confusion_table(const LabelEvaluation& evaluation, std::span<const std::string> names) {
  const int column = widest_of(names);
  std::string text =
      "\nConfusion matrix: a row for each given class, a column for each predicted one\n" + padded("", column + 3);
  for (std::size_t i = 0; i < names.size(); ++i) text += fmt::format(" {:6}", i + 1);
  for (std::size_t given = 0; given < names.size(); ++given) {
    text += fmt::format("\n{:2} {}", given + 1, padded(names[given], column));
    for (std::size_t predicted = 0; predicted < names.size(); ++predicted)
      text += fmt::format(" {:6}", confusions(evaluation, given, predicted));
  }
  return text + '\n';
}

std::string commonest_confusions(const LabelEvaluation& evaluation, std::span<const std::string> names) {
  std::vector<std::pair<std::pair<int, int>, std::int64_t>> all(evaluation.confusion.begin(),
                                                                evaluation.confusion.end());
  std::erase_if(all, [](const auto& entry) { return entry.first.first == entry.first.second; });
  std::ranges::stable_sort(all, std::greater(), [](const auto& entry) { return entry.second; });
  std::string text = all.empty() ? "" : "\nCommonest confusions; --output FILE.svg draws the whole matrix\n";
  for (const auto& [pair, count] : std::span(all).first(std::min(all.size(), most_listed)))
    text += fmt::format("{:6}  {} taken for {}\n", count, names[pair.first], names[pair.second]);
  return text;
}

std::string suspect_list(const LabelEvaluation& evaluation, const LabelledTexts& data,
                         std::span<const std::string> names, int width) {
  const std::size_t count = evaluation.suspects.size();
  std::string text =
      fmt::format("\nLabels that look wrong: {}{}\n", count, count > most_listed ? "; --format json lists all" : "");
  for (const auto& [number, given, predicted, score] :
       std::span(evaluation.suspects).first(std::min(count, most_listed))) {
    const LabelledText& row = data.texts[number];
    text += fmt::format("  {}: {}, where the model says {} ({:.0f}%)\n    {}\n", printable(row.place), names[given],
                        names[predicted], 100 * score,
                        truncate_to_width(printable(clean_text(row.text + ' ' + row.pair.value_or(""))), width - 4));
  }
  return text;
}

}  // namespace

std::string draw_evaluation(const LabelEvaluation& evaluation, const LabelledTexts& data, int width) {
  std::string text;
  for (auto [key, title, value, is_percent] : evaluation.scores) {
    title[0] = static_cast<char>(std::toupper(title[0]));
    text += is_percent ? fmt::format("{:10}{:9.2f} %\n", title, value) : fmt::format("{:10}{:9.4f}\n", title, value);
  }
  text += fmt::format(
      "{:10}{:9.4f}\n{:10}{:9}{}\n", "Loss", evaluation.loss, "Rows", data.texts.size(),
      data.incomplete > 0 ? fmt::format("  and {} without a text or a label left out", data.incomplete) : "");
  text += fmt::format("{:10}{}\n", "Columns", printable(data.fields));
  std::vector<std::string> names;
  names.reserve(evaluation.classes.size());
  for (const std::string& name : evaluation.classes)
    names.push_back(truncate_to_width(printable(name), std::max(width - 37, 10)));
  if (!names.empty()) text += class_table(evaluation, names);
  if (evaluation.confusion.empty()) return text;
  const bool fits = widest_of(names) + 3 + 7 * std::ssize(names) <= width;
  text += fits ? confusion_table(evaluation, names) : commonest_confusions(evaluation, names);
  return evaluation.suspects.empty() ? text : text + suspect_list(evaluation, data, names, std::max(width, 20));
}

std::string evaluation_json(const LabelEvaluation& evaluation, const LabelledTexts& data) {
  const auto rounded = [](double value) { return with_digits(value, 7); };
  const std::vector<std::string>& names = evaluation.classes;
  Json json;
  for (const inference::NamedScore& score : evaluation.scores) json[score.key] = rounded(score.value);
  json["loss"] = rounded(evaluation.loss);
  json["rows"] = data.texts.size();
  json["rows_left_out"] = data.incomplete;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const ClassCounts& counts = evaluation.counts[i];
    json["classes"].push_back({{"label", names[i]},
                               {"precision", rounded(counts.precision())},
                               {"recall", rounded(counts.recall())},
                               {"f1", rounded(counts.f1())},
                               {"support", counts.support}});
  }
  for (const auto& [pair, count] : evaluation.confusion)
    json["confusion"].push_back({{"label", names[pair.first]}, {"predicted", names[pair.second]}, {"count", count}});
  if (!evaluation.confusion.empty()) json["suspects"] = Json::array();
  for (const auto& [number, given, predicted, score] : evaluation.suspects) {
    json["suspects"].push_back({{"place", data.texts[number].place},
                                {"text", data.texts[number].text},
                                {"label", names[given]},
                                {"predicted", names[predicted]},
                                {"score", rounded(score)}});
  }
  return printable_json(json) + '\n';
}

Figure confusion_figure(const LabelEvaluation& evaluation) {
  const std::size_t count = evaluation.classes.size();
  if (evaluation.confusion.empty() || count > 500)
    throw UsageError("a confusion matrix is drawn for a model that gives one label a text, of at most 500");
  AttendedTokens names;
  for (const std::string& name : evaluation.classes) names.push_back({name, static_cast<int>(names.size())});
  std::vector<float> shares(count * count);
  for (const auto& [pair, rows] : evaluation.confusion)
    shares[pair.first * count + pair.second] =
        static_cast<float>(rows) / static_cast<float>(evaluation.counts[pair.first].support);
  return {{"Confusion matrix", "given class", "predicted class", "share of the given class", ""},
          fmt::format("accuracy {:.2f}%", evaluation.scores.front().value),
          names,
          names,
          {{Panel{"", "", HeatMap::from(shares, Query(count), Key(count))}}}};
}

}  // namespace heed::inspect
