#include "commands/probing.hpp"

#include <fmt/core.h>

#include "options/model_options.hpp"
#include "output.hpp"
#include "store/model_folder.hpp"
#include "support/utf8.hpp"
#include "support/words.hpp"

namespace heed::cli {
namespace {

/// Each of a text's outputs takes a pass over all of it.
constexpr std::size_t most_gradient_rows = 128;

/// Outputs, and as the target of `maps` their labels.
struct Rows {
  AttentionMaps maps;
  std::vector<probing::Output> outputs{};

  void add_prediction(const probing::ProbedModel& model, const probing::Output& output, const std::string& place = "") {
    std::string label = place + model.text_of(output.answer);
    if (output.versus) label += " − " + std::string(trim(model.text_of(*output.versus)));
    const std::size_t begin = maps.target_text.size();
    maps.target_text += label;
    const int word = maps.target.empty() ? 0 : std::max(maps.target.back().word + 1, 0);
    maps.target.push_back({label, word, output.answer, begin, maps.target_text.size()});
    outputs.push_back(output);
  }

  void keep(inspect::TokenRange range) {
    maps.target = {maps.target.begin() + range.first, maps.target.begin() + range.second};
    outputs = {outputs.begin() + range.first, outputs.begin() + range.second};
  }
};

/// The tokens of a translation, or those of a language model's text after the first.
void add_given_tokens(Rows& rows, const probing::Prompt& prompt) {
  const AttentionMaps& given = prompt.described;
  rows.maps.target_text = given.target.empty() ? given.source_text : given.target_text;
  rows.maps.target =
      given.target.empty() ? inspect::AttendedTokens(given.source.begin() + 1, given.source.end()) : given.target;
  const inspect::AttendedTokens typed = inspect::as_typed(rows.maps.target, rows.maps.target_text);
  for (int i = 0; AttendedToken & token : rows.maps.target) {
    token.begin = typed[i].begin, token.end = typed[i].end;
    rows.outputs.push_back({i++, token.id});
  }
}

}  // namespace

std::shared_ptr<const probing::ProbedModel> load_probed_model(const Arguments& arguments) {
  if (load_options(arguments).precision != Precision::float32)
    warn("predictions are explained in float32, whatever --precision says");
  if (!is_utf8(arguments.optional_text("prefix").value_or(""))) throw UsageError("--prefix is not UTF-8");
  const StoredModel model = open_model(arguments.text("model"));
  Conditions conditions;
  conditions.prefix = arguments.optional_text("prefix");
  conditions.ablated = ablated_heads(arguments, model.config.heads);
  return std::make_shared<probing::ProbedModel>(model, arguments.text("model"), arguments.threads(), conditions);
}

inspect::Predicted predicted_by(const ModelConfig& config) {
  using enum inspect::Predicted;
  if (config.family != Family::encoder) return next_token;
  if (config.head == EncoderHead::masked_tokens) return masks;
  return config.head == EncoderHead::token_classes ? token_classes : text_class;
}

probing::Output output_of(const probing::ProbedModel& model, const probing::Prompt& prompt, const std::string& answer,
                          const std::optional<std::string>& versus) {
  if (prompt.positions.size() > 1)
    throw UsageError(
        fmt::format("--answer needs a text with one prediction, and this has {}", prompt.positions.size()));
  const int position = prompt.positions.front();
  const AttendedToken& token = prompt.described.source.at(prompt.described.target.empty() ? position : 0);
  // The answer follows the text, or takes the place of a mask.
  const std::string_view before = std::string_view(prompt.described.source_text).substr(0, token.end);
  const bool after_word = model.config().family == Family::decoder
                              ? trim(before).end() == before.end() && !is_blank(before)
                          : model.config().family == Family::encoder ? token.word > 0
                                                                     : !is_blank(prompt.described.target_text);
  return {position, model.token(answer, after_word),
          versus ? std::optional(model.token(*versus, after_word)) : std::nullopt};
}

AttentionMaps gradient_maps(const probing::ProbedModel& model, const TextOrPair& input, bool whole,
                            const Arguments& arguments) {
  const probing::Prompt prompt = model.prompt(input);
  const Family family = model.config().family;
  Rows rows{prompt.described};
  rows.maps.target = {}, rows.maps.target_text = {};
  if (arguments.has("answer")) {
    rows.add_prediction(model, output_of(model, prompt, arguments.text("answer"), arguments.optional_text("versus")));
  } else {
    if (whole || family == Family::decoder) add_given_tokens(rows, prompt);
    const inspect::AttendedTokens typed = inspect::as_typed(prompt.described.source, prompt.described.source_text);
    const Predictions best = whole ? Predictions() : probing::lens(model, prompt, 1).back();
    for (const Prediction& prediction : best.predictions) {
      const bool names_token = model.config().head == EncoderHead::token_classes;
      rows.add_prediction(model, {prediction.position, prediction.top.front().id},
                          names_token ? typed[prediction.position].text + ": " : "");
      if (family == Family::encoder) rows.maps.target_text += ' ';
    }
  }
  if (arguments.has("from")) {
    rows.keep(inspect::find_word(inspect::as_typed(rows.maps.target, rows.maps.target_text), rows.maps.target_text,
                                 arguments.text("from"), "--from"));
  } else if (rows.outputs.size() > most_gradient_rows) {
    throw Error(fmt::format("there are {} outputs, and the limit is {}; choose one with --from or --answer",
                            rows.outputs.size(), most_gradient_rows));
  }
  Progress progress;
  const auto products = probing::gradient_times_input(model, prompt, rows.outputs,
                                                      [&](double done) { progress.update(done, "gradients"); });
  return inspect::gradient_maps(rows.maps, products, family != Family::encoder_decoder);
}

}  // namespace heed::cli
