// Gradient times input.
#include <fmt/core.h>

#include "analysis/causal/probing.hpp"
#include "analysis/view.hpp"
#include "support/limits.hpp"
#include "support/words.hpp"

namespace heed::inspect {
namespace {

/// Each of a text's outputs takes a pass over all of it.
constexpr std::size_t most_gradient_rows = 128;

/// Outputs, and as the target of `maps` their labels.
struct GradientRows {
  AttentionMaps maps;
  std::vector<Output> outputs{};

  /// The tokens of a translation, or those of a language model's text after the first.
  void add_given(const AttentionMaps& given) {
    maps.target_text = given.target.empty() ? given.source_text : given.target_text;
    maps.target = given.target.empty() ? AttendedTokens(given.source.begin() + 1, given.source.end()) : given.target;
    const AttendedTokens typed = as_typed(maps.target, maps.target_text);
    for (int i = 0; i < std::ssize(typed); ++i) {
      maps.target[i].begin = typed[i].begin;
      maps.target[i].end = typed[i].end;
      outputs.push_back({i, {maps.target[i].id}});
    }
  }

  void add_prediction(const LoadedModel& model, const Output& output, const std::string& place = "") {
    const auto [answer, versus] = described(model, output);
    const std::string label = place + answer + (versus ? " − " + std::string(trim(*versus)) : "");
    const std::size_t begin = maps.target_text.size();
    maps.target_text += label;
    const int word = maps.target.empty() ? 0 : std::max(maps.target.back().word + 1, 0);
    maps.target.push_back({label, word, output.answer.front(), begin, maps.target_text.size()});
    outputs.push_back(output);
  }

  void add_likeliest(const ConditionedModel& model, const Prompt& prompt) {
    const Predicted predicted = model->config.predicted();
    const AttendedTokens typed = as_typed(prompt.described.source, prompt.described.source_text);
    const Predictions best = inference::predict(model, {&prompt, 1}, 1).front();
    if (best.predictions.empty()) throw Error("the text has no token to classify");
    for (const Prediction& prediction : best.predictions) {
      add_prediction(*model, {prediction.position, {prediction.top.front().id}},
                     predicted == Predicted::token_classes ? typed[prediction.position].text + ": " : "");
      if (predicted != Predicted::next_token) maps.target_text += ' ';
    }
  }

  void keep(TokenRange range) {
    maps.target = {maps.target.begin() + range.first, maps.target.begin() + range.second};
    outputs = {outputs.begin() + range.first, outputs.begin() + range.second};
  }
};

GradientRows rows_for(const ConditionedModel& model, const Prompt& prompt, const GradientOptions& options) {
  GradientRows rows{
      {prompt.described.source_text, "", prompt.described.source, {}, {}, {}, {}, prompt.described.cut_short}};
  if (options.answer) {
    rows.add_prediction(*model, output_of(model, prompt, *options.answer));
  } else {
    const bool is_whole = model->translates() && !options.unfinished;
    if (is_whole || model->config.family == Family::decoder) rows.add_given(prompt.described);
    if (!is_whole) rows.add_likeliest(model, prompt);
  }
  if (options.word) {
    rows.keep(
        find_word(as_typed(rows.maps.target, rows.maps.target_text), rows.maps.target_text, *options.word, "--from"));
  } else if (rows.outputs.size() > most_gradient_rows) {
    throw Error(fmt::format("there are {} outputs, and the limit is {}; choose one with --from or --answer",
                            rows.outputs.size(), most_gradient_rows));
  }
  return rows;
}

}  // namespace

AttentionMaps gradient_times_input(const ConditionedModel& model, const Prompt& prompt,
                                   const GradientOptions& options) {
  const GradientRows rows = rows_for(model, prompt, options);
  const std::span<const Output> outputs = rows.outputs;
  std::vector<float> products(outputs.size() * prompt.tokens.size());
  // Each output has a copy of the prompt to itself, so one backward pass serves a batch of them.
  const std::size_t most = std::max<std::size_t>(1, limits::pass_tokens / 2 / prompt.input().longest_side());
  const auto take_batch = [&](std::size_t number) {
    const auto batch = outputs.subspan(number * most, std::min(most, outputs.size() - number * most));
    States input;
    Probes probes{model.conditions()};
    probes.on_states({model->kinds().front(), 0, ProbePoint::embeddings},
                     [&](States& x) { x = input = States(x.value()); });
    sum(measure(*model, prompt, batch, probes)).backward();
    const auto embeddings = model->network().token_embeddings(std::vector(batch.size(), prompt.input()), input);
    std::ranges::copy(sum<Model>(input.grad() * embeddings).to_vector(),
                      &products[number * most * prompt.tokens.size()]);
  };
  model->parallel_for((outputs.size() + most - 1) / most, take_batch, options.on_progress);
  return gradient_maps(rows.maps, HeatMap::from(products, Query(outputs.size()), Key(prompt.tokens.size())),
                       !model->translates());
}

}  // namespace heed::inspect
