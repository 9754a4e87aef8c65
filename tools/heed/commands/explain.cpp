#include "output.hpp"
#include "paired_input.hpp"
#include "prompt_input.hpp"
#include "render/causal/reports.hpp"
#include "report_output.hpp"
#include "support/words.hpp"

namespace heed::cli {
namespace {

void run_explain(const Arguments& arguments) {
  for (const char* option : {"versus", "metric"})
    if (arguments.has(option) && !arguments.has("answer")) throw UsageError(fmt::format("--{} needs --answer", option));
  ReportOutput output(arguments);
  PairedInput input(arguments, second_text_name(family_of(arguments)), Operands::whole);
  const ConditionedModel model = load_model_to_explain(arguments);
  std::optional<inspect::Answer> answer;
  if (arguments.has("answer"))
    answer = {arguments.text("answer"), arguments.optional_text("versus"), metric_from(arguments)};
  FailedTexts failed;
  std::size_t line = 0, shown = 0;
  for (std::vector<TextOrPair> texts; !(texts = input.next()).empty();) {
    ++line;
    try {
      if (is_blank(texts[0].text)) {
        if (output.format() == "json") output.write("{\"text\":\"\",\"tokens\":[]}\n");
        continue;
      }
      output.add(inspect::integrated_gradients(
          model, inference::read_prompt(model, texts[0], model->recorded_context()), answer));
      ++shown;
    } catch (const TextTooLong& error) {
      const std::string record = failed.add(line, input.location(), error.what());
      if (output.format() == "json") output.write(record);
    }
  }
  if (shown == 0 && failed.count() == 0)
    throw Error("there is no text to explain; pass TEXT, --input or lines on stdin");
  if (shown > 0) output.finish();
  failed.finish();
}

}  // namespace

Command explain_command() {
  return {
      .name = "explain",
      .summary = "Colour a text by what each token adds to its label, or to the next token",
      .usage = {"--model MODEL [TEXT... | --input FILE] [--answer LABEL] [OPTIONS]"},
      .description =
          "Gives each token its integrated gradients, which have a sign, and add up to the change from a blank text. "
          "By default that is in a next token's probability, or else the logit.",
      .takes_operands = true,
      .options =
          joined({{model_option().required(), input_option(), input_column_option(), whole_option()},
                  reading_options(),
                  {answer_option("The class, token or set to explain (default: the likeliest)").under("The prediction"),
                   versus_option(), after_option(), metric_option()},
                  report_options()}),
      .examples =
          {
              {"Why this label", R"(heed explain --model router "My card has still not arrived")"},
              {"Why not another",
               R"(heed explain --model router --answer delivery --versus refund -o why.svg "My card has still not arrived")"},
          },
      .run = run_explain,
  };
}

}  // namespace heed::cli
