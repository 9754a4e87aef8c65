#include "inspect/render/predictions.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "inspect/render/captions.hpp"
#include "support/json.hpp"
#include "support/printable.hpp"

namespace heed::inspect {
namespace {

std::string percent_of(const ScoredToken& token) {
  return fmt::format("{:5.1f}%", 100 * std::exp(token.log_probability));
}

/// In eighths of a character.
std::string bar_of(double share, int width) {
  constexpr std::array<std::string_view, 8> ends{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"};
  const int eighths = std::isfinite(share) ? static_cast<int>(std::lround(share * width * 8)) : 0;
  return repeated("█", eighths / 8).append(ends[eighths % 8]);
}

/// Each name is followed by the probability of its token, and a bar.
std::string bars(std::vector<std::string> names, std::span<const ScoredToken> tokens, const TerminalStyle& style) {
  const int width = std::max(style.width, narrowest_terminal);
  for (std::string& name : names) name = truncate_to_width(name, width - 14);
  const int margin = widest_of(names);
  std::string text;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const std::string bar = bar_of(std::exp(tokens[i].log_probability), std::min(50, width - margin - 10));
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

Json top_json(std::span<const ScoredToken> top) {
  Json list = Json::array();
  for (const ScoredToken& token : top)
    list.push_back(
        {{"text", token.text}, {"id", token.id}, {"log_probability", with_digits(token.log_probability, 7)}});
  return list;
}

}  // namespace

std::string draw_predictions(const Predictions& result, Predicted predicted, const TerminalStyle& style) {
  const AnsiFormatter ansi(style.colours);
  if (predicted == Predicted::token_classes)
    return ansi.bold("Class of each token") + "\n" + token_classes(result, style);
  std::string text;
  for (int number = 1; const Prediction& prediction : result.predictions) {
    const std::string title = predicted == Predicted::next_token   ? "Next token"
                              : predicted == Predicted::text_class ? "Class"
                                                                   : fmt::format("Mask {}", number++);
    std::vector<std::string> names;
    for (const ScoredToken& token : prediction.top)
      names.push_back(predicted == Predicted::text_class ? printable(token.text) : quoted_token(token.text));
    text += ansi.bold(title) + "\n" + bars(names, prediction.top, style);
  }
  return text;
}

std::string predictions_json(const Predictions& result) {
  Json json{{"tokens", result.tokens}, {"ids", result.ids}, {"predictions", Json::array()}};
  for (const Prediction& prediction : result.predictions)
    json["predictions"].push_back({{"position", prediction.position}, {"top", top_json(prediction.top)}});
  return printable_json(json) + '\n';
}

}  // namespace heed::inspect
