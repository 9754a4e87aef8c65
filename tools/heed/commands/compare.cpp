#include "paired_input.hpp"
#include "render/comparison.hpp"
#include "report_output.hpp"

namespace heed::cli {
namespace {

void run_compare(const Arguments& arguments) {
  ReportOutput output(arguments);
  const Family family = family_of(arguments);
  const AttentionKind kind = kinds_of(family, arguments.optional_text("kind").value_or("all")).back();
  const inspect::HeadSelection selection{pick_from(arguments, "layer", false), pick_from(arguments, "head", false)};
  PairedInput input(arguments, second_text_option(arguments, {"target", "pair", "reply"}), Operands::whole);
  std::vector<TextOrPair> texts;
  for (std::vector<TextOrPair> more; texts.size() < 3 && !(more = input.next()).empty();) texts.push_back(more.front());
  const bool has_two_models = arguments.has("with");
  if (texts.size() != (has_two_models ? 1 : 2))
    throw UsageError("give two texts, or one text and a second model by --with");

  const AttendOptions recorded{.layers = [&](AttentionKind each, int) { return each == kind; }};
  std::optional model = load_model(arguments);
  inspect::check_selection(selection, kind, (*model)->layers(kind), (*model)->config.heads);
  const AttentionMaps first = inference::attention(*model, texts.front(), recorded);
  if (has_two_models) {
    // Both read the first one's translation, and just one is in memory at a time.
    if ((*model)->translates()) texts.back().pair = first.target_text;
    model.reset();
    model = conditioned(arguments,
                        ConditionedModel(std::make_shared<LoadedModel>(
                            arguments.all("with"), std::initializer_list<Family>{family}, load_options(arguments))));
  }
  const AttentionMaps second = inference::attention(*model, texts.back(), recorded);
  output.add(inspect::ComparisonReport{
      has_two_models ? arguments.text("model") : texts.front().text,
      has_two_models ? arguments.text("with") : texts.back().text,
      inspect::difference_of(first, second, kind,
                             {.words = arguments.has("words"), .hide_special = arguments.has("hide-special")}),
      selection});
  output.finish();
}

Option with_option() {
  Option option = text("with", "MODEL", "The second model, which has as many layers and heads");
  option.takes = Takes::model;
  return option;
}

}  // namespace

Command compare_command() {
  return {
      .name = "compare",
      .summary = "Show how attention differs between two texts or two models",
      .usage = {"--model MODEL TEXT TEXT [OPTIONS]", "--model MODEL --with MODEL TEXT [OPTIONS]"},
      .description =
          "Ranks the heads by the share of their weight that moves, and draws the second's weights less the first's "
          "for the head that changed most.",
      .takes_operands = true,
      .options = joined(
          {{model_option().required(), with_option(), input_option(), input_column_option(), whole_option(),
            target_text_option()},
           reading_options(),
           {choice("kind", {"cross", "encoder", "decoder"}, "Which attention of a translation model (default: cross)")
                .under("What to show"),
            text("layer", "N", "A layer, or mean (default: that of the head that changed most)").offering({"mean"}),
            text("head", "N", "A head, or mean (default: the one that changed most)").offering({"mean"}),
            flag("words", "Merge subwords into words"),
            flag("hide-special", "Leave out special tokens, the prefix and a language model's first token")},
           report_options()}),
      .examples =
          {
              {"Two prompts",
               R"(heed compare --model openai-community/gpt2 "Tom met Ann. Tom waved at" "Tom met Ann. Ann waved at")"},
              {"A base and its fine-tuned form",
               R"(heed compare --model sentence-transformers/all-MiniLM-L6-v2 --with router -o change.svg "My card is lost")"},
          },
      .run = run_compare,
  };
}

}  // namespace heed::cli
