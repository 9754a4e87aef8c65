#include "prompt_input.hpp"

#include <fmt/core.h>

#include "options/inspect_options.hpp"
#include "options/model_options.hpp"
#include "paired_input.hpp"
#include "support/errors.hpp"

namespace heed::cli {
namespace {

std::vector<PromptRow> all_prompts(const Arguments& arguments, Family family) {
  const std::string second = second_text_name(family);
  if (arguments.has("prompts")) {
    for (const char* option : {"input", "columns", "answer", "versus", "against", "pair", "after", "reply"})
      arguments.at_most_one_of({"prompts", option});
    if (!arguments.operands().empty())
      throw UsageError("give the text either on the command line or by --prompts, not both");
    return read_prompts(arguments.text("prompts"), second, read_options(arguments));
  }
  if (!arguments.has("answer")) throw UsageError("give a text with --answer, or a table with --prompts");
  PairedInput input(arguments, second, Operands::whole);
  std::vector<PromptRow> rows;
  for (std::vector<TextOrPair> texts; !(texts = input.next()).empty();) {
    if (texts[0].text.empty()) continue;
    rows.push_back({input.location(), texts[0].text, texts[0].pair, arguments.text("answer"),
                    arguments.optional_text("versus"), arguments.optional_text("against")});
  }
  return rows;
}

}  // namespace

std::vector<Option> prompt_options() {
  return {
      answer_option("The token or class to explain, or a set such as 33|34|35; id:N names a token by its id")
          .under("The prediction"),
      versus_option(),
      text("against", "TEXT", "The text to patch from, which has as many tokens"),
      after_option(),
      metric_option(),
      file("prompts",
           "Take the mean over a table or JSON with the columns: text, answer, and perhaps versus, against, and pair, "
           "after or reply"),
  };
}

Option metric_option() {
  return choice("metric", {"logit", "probability"},
                "What is measured of the answer (default: the logit, or for sets and in explain for a next token the "
                "probability)");
}

std::optional<inspect::Metric> metric_from(const Arguments& arguments) {
  if (!arguments.has("metric")) return std::nullopt;
  return arguments.text("metric") == "logit" ? inspect::Metric::logit : inspect::Metric::probability;
}

std::vector<PromptRow> prompts_from(const Arguments& arguments, Family family) {
  std::vector<PromptRow> rows = all_prompts(arguments, family);
  rows.resize(std::min(rows.size(), arguments.optional_integer<std::size_t>("limit").value_or(rows.size())));
  if (rows.empty()) throw Error("there is no prompt; pass TEXT, --input or --prompts");
  return rows;
}

void for_each_prompt(const Arguments& arguments, const ConditionedModel& model, std::span<const PromptRow> rows,
                     const std::function<void(const ReadPrompt&)>& take) {
  const auto has_set = [&](const PromptRow& row) {
    return inspect::is_set(*model, row.answer) || inspect::is_set(*model, row.versus.value_or(""));
  };
  const inspect::Metric metric = metric_from(arguments).value_or(
      std::ranges::any_of(rows, has_set) ? inspect::Metric::probability : inspect::Metric::logit);
  Progress progress(progress_style(arguments));
  for (std::size_t i = 0; i < rows.size(); ++i) {
    progress.update(static_cast<double>(i) / static_cast<double>(rows.size()), fmt::format("{} prompts", i));
    const PromptRow& row = rows[i];
    const auto read = [&](const std::string& text) {
      return inference::read_prompt(model, {text, row.second}, model->recorded_context());
    };
    const auto work = [&] {
      take({read(row.text),
            row.against ? std::optional(read(*row.against)) : std::nullopt,
            {row.answer, row.versus, metric}});
    };
    rows.size() > 1 ? with_context(row.place, work) : work();
  }
}

}  // namespace heed::cli
