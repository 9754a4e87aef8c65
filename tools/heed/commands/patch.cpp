#include "prompt_input.hpp"
#include "render/causal/reports.hpp"
#include "report_output.hpp"
#include "text_input.hpp"

namespace heed::cli {
namespace {

std::vector<inspect::PatchSweep> sweeps_from(const Arguments& arguments, Family family) {
  using enum ProbePoint;
  const std::optional<int> head = arguments.optional_integer("head"), position = arguments.optional_integer("position");
  const std::optional<std::string> by = arguments.optional_text("by");
  std::vector<ProbePoint> points;
  std::ranges::transform(arguments.all("point"), std::back_inserter(points), point_from);
  if (points.empty())
    points = head || position || by == "head" ? std::vector{heads}
                                              : std::vector{residual_pre, attention_output, feed_forward_output};
  std::vector<inspect::PatchSweep> sweeps;
  for (const AttentionKind kind : kinds_of(family, arguments.text("kind"))) {
    for (const ProbePoint point : points) {
      const ProbeSite site{kind, 0, point};
      const bool is_asked_for = arguments.text("kind") == "cross" && arguments.has("point");
      if (kind == AttentionKind::cross && !site.is_in_attention() && !is_asked_for) continue;
      const bool by_position = by ? by == "position" : head || !site.has_heads();
      if (!site.has_heads() && (head || !by_position))
        throw UsageError(fmt::format("{} has no heads; queries, keys, values and heads have", name_of(point)));
      if (by_position ? position : head)
        throw UsageError(by_position ? "--position goes with --by head; by position, each is patched in turn"
                                     : "--head goes with --by position; by head, each is patched in turn");
      sweeps.push_back({kind, point, by_position, head, position});
    }
  }
  return sweeps;
}

inspect::MeanActivations means_for(const Arguments& arguments, const ConditionedModel& model,
                                   std::span<const inspect::PatchSweep> sweeps) {
  if (!arguments.has("mean")) return {};
  std::vector<ProbeSite> sites;
  for (const inspect::PatchSweep& sweep : sweeps) {
    for (int layer = 0; layer < (sweep.point == ProbePoint::embeddings ? 1 : model->layers(sweep.kind)); ++layer)
      sites.push_back({sweep.kind, layer, sweep.point});
  }
  return means_over(arguments.text("mean"), arguments, model, sites);
}

void run_patch(const Arguments& arguments) {
  ReportOutput output(arguments);
  const Family family = family_of(arguments);
  const std::vector<inspect::PatchSweep> sweeps = sweeps_from(arguments, family);
  const std::vector<PromptRow> rows = prompts_from(arguments, family);
  if (rows.front().against && arguments.has("mean"))
    throw UsageError("patches come from the text in against, or from --mean; give one of them");
  const ConditionedModel model = load_model_to_explain(arguments);
  const inspect::MeanActivations means = means_for(arguments, model, sweeps);
  std::optional<inspect::Patching> mean;
  for_each_prompt(arguments, model, rows, [&](const ReadPrompt& read) {
    const inspect::Patching own = inspect::patch(model, read.prompt, read.against ? &*read.against : nullptr, means,
                                                 inspect::output_of(model, read.prompt, read.answer), sweeps);
    mean ? mean->include(own) : void(mean = own);
  });
  output.add(*mean);
  output.finish();
}

}  // namespace

Command patch_command() {
  return {
      .name = "patch",
      .summary = "Find where a prediction is computed, by activation patching",
      .usage = {"--model MODEL TEXT --answer TOKEN [--against TEXT] [OPTIONS]",
                "--model MODEL --prompts FILE [OPTIONS]"},
      .description =
          "Replaces one activation at a time, in each layer and at each position or in each head, and shows how the "
          "answer's logit or "
          "probability changes. The replacement comes from the text of --against, or is the mean over --mean, or else "
          "zero.",
      .takes_operands = true,
      .options = joined({{model_option().required(), input_option(), input_column_option(),
                          integer("limit", "Use this many prompts from the start", 1)},
                         reading_options(),
                         prompt_options(),
                         {
                             text("point", "NAME",
                                  "What to patch; repeat it for several (default: residual_pre, attention_output and "
                                  "feed_forward_output)")
                                 .offering({point_names.begin(), point_names.end()})
                                 .repeatable()
                                 .under("What to patch"),
                             choice("by", {"position", "head"},
                                    "What is patched in turn (default: head for queries, keys, values and heads)"),
                             integer("head", "By position, patch just this head", 0),
                             integer("position", "By head, patch just this position; -1 is the last",
                                     std::numeric_limits<int>::min()),
                             kind_option("Which layers of a translation model").by_default("all"),
                             file("mean", "Patch in the mean over the texts of this file"),
                         },
                         report_options()}),
      .examples =
          {
              {"Causal tracing, by layer and position",
               R"(heed patch -m openai-community/gpt2 "The city of Rome is in" --against "The city of Paris is in" --answer Italy --versus France)"},
              {"Whose values matter", "heed patch --model openai-community/gpt2 --prompts prompts.csv --point values"},
          },
      .run = run_patch,
  };
}

}  // namespace heed::cli
