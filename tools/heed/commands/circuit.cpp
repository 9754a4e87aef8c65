#include "inference/passes.hpp"
#include "prompt_input.hpp"
#include "render/causal/reports.hpp"
#include "render/html.hpp"
#include "report_output.hpp"
#include "text_input.hpp"

namespace heed::cli {
namespace {

/// The attention on the first prompt, which opens at the circuit's strongest head.
std::string circuit_page(const Arguments& arguments, const ConditionedModel& model, inference::Prompt prompt,
                         const inspect::Circuit& circuit) {
  inspect::HtmlPage page(false,
                         arguments.has("theme") ? std::optional(arguments.text("theme") == "dark") : std::nullopt);
  inference::record_attention(model, prompt.input(), {.norms = true}, prompt.described);
  inspect::HeadSelection opening;
  if (const auto heads = circuit.heads(); !heads.empty() && !model->translates())
    opening = {{inspect::How::one, heads.front().first.layer}, {inspect::How::one, heads.front().first.head}};
  page.add(prompt.described, model->kinds(), {}, opening);
  page.set_circuit(inspect::circuit_markup(circuit));
  return page.document();
}

void run_circuit(const Arguments& arguments) {
  ReportOutput output(arguments);
  const std::vector<PromptRow> rows = prompts_from(arguments, family_of(arguments));
  if (!rows.front().against)
    throw UsageError("a circuit needs a corrupted form of each prompt; give it in the column against, or by --against");
  const ConditionedModel model = load_model_to_explain(arguments);
  std::vector<inspect::CircuitExample> examples;
  for_each_prompt(arguments, model, rows, [&](const ReadPrompt& read) {
    examples.emplace_back(*model, read.prompt, *read.against, read.answer);
  });
  Progress progress(progress_style(arguments));
  const inspect::Circuit circuit = inspect::find_circuit(
      model, examples, {arguments.integer<std::size_t>("edges"), arguments.optional_integer("steps"), [&](double done) {
                          progress.update(done, "scoring and testing edges");
                        }});
  progress.clear();
  if (output.format() == "html") {
    output.write(circuit_page(arguments, model, examples.front().clean, circuit));
  } else if (output.format() == "dot") {
    output.write(inspect::circuit_dot(circuit, arguments.optional_text("theme") == "dark"));
  } else {
    output.add(circuit);
  }
  output.finish();
}

}  // namespace

Command circuit_command() {
  return {
      .name = "circuit",
      .summary = "Find the edges between heads and layers that carry a behaviour, and test them",
      .usage = {"--model MODEL --prompts FILE [--edges N] [OPTIONS]",
                "--model MODEL TEXT --against TEXT --answer TOKEN [OPTIONS]"},
      .description =
          "Scores every edge between the embedding, the heads, the feed-forward layers and the logits by attribution "
          "patching with "
          "integrated gradients, and keeps the best. It then runs the model with every other edge fed from the "
          "corrupted prompt, "
          "which is the column against, and prints the share of the behaviour that is kept.",
      .takes_operands = true,
      .options = joined(
          {{model_option().required(), input_option(), input_column_option(),
            integer("limit", "Use this many prompts from the start", 1),
            integer("edges", "The most edges to keep", 1).by_default("200"),
            integer("steps", "Steps of integrated gradients (default: 5, or 3 if the prompts differ early)", 1, 1000)},
           reading_options(),
           prompt_options(),
           report_options({"html", "dot"})}),
      .examples =
          {
              {"Find and test a circuit", "heed circuit --model openai-community/gpt2 --prompts years.csv"},
              {"A page, where a click on a head shows its attention",
               "heed circuit --model openai-community/gpt2 --prompts years.csv -o years.html"},
          },
      .run = run_circuit,
  };
}

}  // namespace heed::cli
