#include "render/predictions.hpp"

#include <fmt/ranges.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "render/captions.hpp"
#include "support/json.hpp"
#include "support/printable.hpp"
#include "support/utf8.hpp"

namespace heed::inspect {
namespace {

/// A regression has none, and so gets no bar or colour.
double probability_of(const ScoredToken& token) { return std::isnan(token.log_probability) ? 0 : token.score; }

std::string percent_of(const ScoredToken& token) {
  if (std::isnan(token.log_probability))
    return fmt::format("{:6.{}g}", token.score, std::abs(token.score) < 1000 ? 4 : 7);
  return fmt::format("{:5.1f}%", 100 * token.score);
}

/// Each name is followed by the probability of its token, and a bar.
std::string bars(std::vector<std::string> names, std::span<const ScoredToken> tokens, const TerminalStyle& style) {
  const int width = std::max(style.width, narrowest_terminal);
  for (std::string& name : names) name = truncate_to_width(name, width - 14);
  const int margin = widest_of(names);
  std::string text;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const std::string bar = bar_of(probability_of(tokens[i]), std::min(50, width - margin - 10));
    text += fmt::format("  {} {}{}{}\n", padded(names[i], margin), percent_of(tokens[i]), bar.empty() ? "" : " ", bar);
  }
  return text;
}

std::string token_classes(const Predictions& result, const TerminalStyle& style) {
  std::vector<std::string> names;
  std::vector<ScoredToken> best;
  for (const Prediction& prediction : result.predictions) {
    names.push_back(quoted_token(result.tokens[prediction.position]));
    best.push_back(prediction.top.front());
  }
  for (std::size_t i = 0, margin = widest_of(names); i < names.size(); ++i)
    names[i] = padded(names[i], static_cast<int>(margin) + 2) + printable(best[i].text);
  return bars(names, best, style);
}

std::string entity_bars(std::span<const Entity> entities, const TerminalStyle& style) {
  std::vector<std::string> names;
  std::vector<ScoredToken> scores;
  for (const Entity& entity : entities) {
    names.push_back(printable(fmt::format("{} ({})", entity.text, entity.label)));
    scores.push_back({.text = "", .score = entity.score});
  }
  return entities.empty() ? "  none\n" : bars(names, scores, style);
}

/// Adds `label` and `score`, or `labels`, or `entities`.
void add_verdict(Json& json, std::string_view text, const Predictions& result, const ModelConfig& config) {
  if (config.head == EncoderHead::token_classes) json["entities"] = Json::array();
  for (std::size_t done = 0, characters = 0; const Entity& entity : result.entities) {
    characters += count_characters(text.substr(done, entity.begin - done));
    done = entity.begin;
    json["entities"].push_back({{"label", entity.label},
                                {"text", entity.text},
                                {"start", characters},
                                {"end", characters + count_characters(entity.text)},
                                {"score", with_digits(entity.score, 7)}});
  }
  if (config.class_scores == ClassScores::span && !result.entities.empty())
    json.update({{"answer", result.entities[0].text}, {"score", with_digits(result.entities[0].score, 7)}});
  if (config.head == EncoderHead::token_classes || config.classes == 0 || result.predictions.empty()) return;
  json["label"] = result.predictions.front().top.front().text;
  json["score"] = with_digits(result.predictions.front().top.front().score, 7);
  if (!config.has_several_labels()) return;
  json["labels"] = Json::array();
  for (const ScoredToken& label : result.labels) json["labels"].push_back(label.text);
}

Json top_json(std::span<const ScoredToken> top) {
  Json list = Json::array();
  for (const ScoredToken& token : top)
    list.push_back({{"text", token.text},
                    {"id", token.id},
                    {"log_probability", with_digits(token.log_probability, 7)},
                    {"logit", with_digits(token.logit, 7)},
                    {"score", with_digits(token.score, 7)}});
  return list;
}

}  // namespace

std::string title_of(const Predictions& result, std::size_t index, Predicted predicted) {
  if (predicted == Predicted::masks) return fmt::format("Mask {}", index + 1);
  if (predicted == Predicted::token_classes)
    return "Class of " + quoted_token(result.tokens[result.predictions[index].position]);
  return predicted == Predicted::next_token ? "Next token" : "Class";
}

std::string candidate_name(const ScoredToken& token, Predicted predicted) {
  const bool is_class = predicted == Predicted::text_class || predicted == Predicted::token_classes;
  return is_class ? printable(token.text) : quoted_token(token.text);
}

std::string draw_predictions(const Predictions& result, Predicted predicted, const TerminalStyle& style) {
  const AnsiFormatter ansi(style.colours);
  if (const auto& all = result.predictions;
      !result.entities.empty() && std::isnan(all.front().top.front().log_probability))
    return ansi.bold("Answer") + "\n" +
           bars(std::vector{printable(result.entities[0].text)},
                std::vector{ScoredToken{.text = "", .score = result.entities[0].score}}, style);
  if (predicted == Predicted::token_classes)
    return ansi.bold("Entities") + "\n" + entity_bars(result.entities, style) + ansi.bold("Class of each token") +
           "\n" + token_classes(result, style);
  std::string text;
  for (std::size_t i = 0; const Prediction& prediction : result.predictions) {
    std::vector<std::string> names;
    names.reserve(prediction.top.size());
    for (const ScoredToken& token : prediction.top) names.push_back(candidate_name(token, predicted));
    text += ansi.bold(title_of(result, i++, predicted)) + "\n" + bars(names, prediction.top, style);
    // A reranker's probabilities round to 0 or 100%, so texts are compared by the logit.
    if (const ScoredToken& only = prediction.top.front();
        predicted == Predicted::text_class && names.size() == 1 && only.score != only.logit)
      text += fmt::format("  logit {:.4f}\n", only.logit);
  }
  return text;
}

std::string draw_lens(std::span<const Predictions> layers, Predicted predicted, const TerminalStyle& style) {
  const AnsiFormatter ansi(style.colours);
  const int width = std::max(style.width, narrowest_terminal);
  std::string text;
  for (std::size_t i = 0; i < layers.back().predictions.size(); ++i) {
    text += ansi.bold(truncate_to_width(title_of(layers.back(), i, predicted) + ", after each layer", width)) + "\n";
    std::vector<std::string> lines(layers.size());
    for (std::size_t rank = 0, used = 4; rank < layers.back().predictions[i].top.size(); ++rank) {
      std::vector<std::string> names;
      for (const Predictions& layer : layers)
        names.push_back(
            truncate_to_width(candidate_name(layer.predictions[i].top[rank], predicted), std::min(20, width - 13)));
      used += widest_of(names) + 9;
      if (std::cmp_greater(used, width)) break;
      for (std::size_t layer = 0; layer < layers.size(); ++layer) {
        const ScoredToken& token = layers[layer].predictions[i].top[rank];
        lines[layer] += ansi.written(probability_of(token),
                                     fmt::format(" {} {} ", percent_of(token), padded(names[layer], widest_of(names))));
      }
    }
    for (std::size_t layer = 0; layer < layers.size(); ++layer) {
      const std::string_view line =
          std::string_view(lines[layer])
              .substr(0, ansi.has_colour() ? std::string::npos : lines[layer].find_last_not_of(' ') + 1);
      text += fmt::format("{}{}{}\n", ansi.faint(fmt::format("L{:<3}", layer)), line, ansi.reset());
    }
  }
  return text;
}

std::array<std::string, 2> prediction_cells(const Predictions& result, const ModelConfig& config) {
  std::vector<std::string> labels, scores;
  for (const ScoredToken& label : result.labels) {
    labels.push_back(config.class_scores == ClassScores::raw ? fmt::format("{:.7g}", label.score) : label.text);
    scores.push_back(fmt::format("{:.7g}", label.score));
  }
  for (const Entity& entity : result.entities) {
    labels.push_back(config.class_scores == ClassScores::span ? entity.text
                                                              : fmt::format("{} ({})", entity.text, entity.label));
    scores.push_back(fmt::format("{:.6g}", entity.score));
  }
  return {fmt::format("{}", fmt::join(labels, "|")), fmt::format("{}", fmt::join(scores, "|"))};
}

std::string predictions_json(std::size_t line, std::string_view text, const Predictions& result,
                             const ModelConfig& config, std::span<const Predictions> lens) {
  Json json{{"line", line}, {"text", text}};
  if (lens.empty()) add_verdict(json, text, result, config);
  json.update({{"tokens", result.tokens}, {"ids", result.ids}, {"predictions", Json::array()}});
  for (std::size_t i = 0; i < result.predictions.size(); ++i) {
    Json& entry = json["predictions"].emplace_back();
    entry = {{"position", result.predictions[i].position}, {"top", top_json(result.predictions[i].top)}};
    for (std::size_t layer = 0; layer < lens.size(); ++layer)
      entry["lens"].push_back({{"layer", layer}, {"top", top_json(lens[layer].predictions[i].top)}});
  }
  return printable_json(json) + '\n';
}

}  // namespace heed::inspect
