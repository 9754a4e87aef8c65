#include "commands/eval_labels.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "data/multiple_choice.hpp"
#include "destination.hpp"
#include "options/inspect_options.hpp"
#include "options/model_options.hpp"
#include "output.hpp"
#include "render/evaluation.hpp"
#include "render/svg/sheet.hpp"
#include "support/json.hpp"
#include "support/printable.hpp"
#include "support/utf8.hpp"
#include "support/words.hpp"
#include "text_input.hpp"

namespace heed::cli {
namespace {

/// As in lm-evaluation-harness, a space goes between a context and its choice.
MultipleChoice question_of(const ChoiceRow& row) {
  MultipleChoice question{row.context, row.choices};
  const bool needs_space = !row.context.empty() && trim(row.context).end() == std::string_view(row.context).end();
  for (std::string& choice : question.choices) choice.insert(0, needs_space && !choice.starts_with(' ') ? " " : "");
  return question;
}

}  // namespace

void evaluate_encoder(const Arguments& arguments) {
  const ConditionedModel model = load_model(arguments);
  const std::string format = arguments.has("output") ? output_extension(arguments).erase(0, 1) : "";
  if (arguments.has("output") && !is_picture(format))
    throw UsageError("--output draws the confusion matrix; end its name in .svg, .png or .pdf");
  Destination picture(arguments);
  const auto read = [&] {
    return read_labelled(arguments.all("data"),
                         inference::request_for(*model, arguments.optional_text("columns").value_or("")),
                         read_options(arguments));
  };
  const LabelledTexts data =
      model->config.classes > 0
          ? read()
          : with_context(model->name + " has no classifier, so it is measured on pairs of texts", read);
  Progress progress(progress_style(arguments));
  const auto evaluation =
      inference::evaluate_labels(model, data, [&](double share) { progress.update(share, "reading"); });
  progress.clear();
  print(arguments.text("format") == "json" ? inspect::evaluation_json(evaluation, data)
                                           : inspect::draw_evaluation(evaluation, data, terminal_width()));
  if (!arguments.has("output")) return;
  inspect::SvgSheet sheet;
  sheet.add(inspect::confusion_figure(evaluation), model->name);
  picture.write(sheet.file(format));
  picture.commit();
}

bool evaluate_choices(const Arguments& arguments) {
  std::vector<ChoiceRow> rows;
  for (const std::string& file : arguments.all("data")) {
    std::vector<ChoiceRow> own =
        read_choices(file, arguments.optional_text("columns").value_or(""), read_options(arguments));
    if (own.empty() && rows.empty()) return false;
    if (own.empty()) throw Error(file + ": it holds no choices, as the file before it does");
    std::ranges::move(own, std::back_inserter(rows));
  }
  const LanguageModel model = load_language_model(arguments);
  Progress progress(progress_style(arguments));
  double right = 0, right_by_length = 0;
  constexpr std::size_t at_once = 256;
  for (std::size_t done = 0; done < rows.size();) {
    progress.update(static_cast<double>(done) / static_cast<double>(rows.size()), "scoring");
    std::vector<MultipleChoice> questions;
    for (const ChoiceRow& row : std::span(rows).subspan(done, std::min(at_once, rows.size() - done)))
      questions.push_back(question_of(row));
    for (std::vector<double>& scores : model.score(questions)) {
      const ChoiceRow& row = rows[done++];
      // A tie counts as wrong, since the right choice often stands first.
      const auto wins = [&] {
        return std::ranges::count_if(scores, [&](double score) { return score >= scores[row.right]; }) == 1;
      };
      right += wins() ? 1 : 0;
      for (std::size_t i = 0; i < scores.size(); ++i)
        scores[i] /= static_cast<double>(count_characters(row.choices[i]));
      right_by_length += wins() ? 1 : 0;
    }
  }
  progress.clear();
  const double percent = 100 / static_cast<double>(rows.size());
  const Json json{{"accuracy", with_digits(percent * right, 7)},
                  {"accuracy_norm", with_digits(percent * right_by_length, 7)},
                  {"rows", rows.size()}};
  print(arguments.text("format") == "json"
            ? compact_json(json) + '\n'
            : fmt::format(
                  "Accuracy   {:6.2f} % of {} rows\nNormalized {:6.2f} %, by log probability for each character\n",
                  percent * right, rows.size(), percent * right_by_length));
  return true;
}

}  // namespace heed::cli
