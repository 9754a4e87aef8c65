// A text in the colours of what its tokens add to a prediction.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "render/captions.hpp"
#include "render/causal/behaviour.hpp"
#include "render/causal/reports.hpp"
#include "support/printable.hpp"

namespace heed::inspect {
namespace {

AttendedTokens typed_tokens(const TokenAttribution& attribution) {
  return as_typed(attribution.described.source, attribution.described.source_text);
}

double total_of(const TokenAttribution& attribution) {
  return std::accumulate(attribution.scores.begin(), attribution.scores.end(), 0.0);
}

std::vector<std::string> attribution_caption(const TokenAttribution& attribution) {
  std::vector<std::string> caption = caption_of(attribution, attribution.value);
  caption.push_back(fmt::format("With {} in place of each token: {}. The tokens' integrated gradients add up to {}.",
                                attribution.baseline_token, metric_text(attribution, attribution.baseline),
                                metric_text(attribution, total_of(attribution))));
  return caption;
}

}  // namespace

void add_report(SvgSheet& sheet, const TokenAttribution& attribution) {
  sheet.add_caption(attribution_caption(attribution));
  sheet.add(captions_of(typed_tokens(attribution), 40), attribution.scores, "added to the " + unit_of(attribution));
}

std::string draw_report(const TokenAttribution& attribution, const TerminalStyle& style) {
  const AnsiFormatter ansi(style.colours);
  const std::vector<std::string> captions = captions_of(typed_tokens(attribution), 20);
  double largest = 1e-9;
  for (const float score : attribution.scores) largest = std::max<double>(largest, std::abs(score));
  std::vector<std::pair<std::string, double>> scores;
  std::string coloured = "\n";
  for (int i = 0, used = 0; i < std::ssize(captions); ++i) {
    const int width = display_width(captions[i]) + 1;
    used += width;
    if (used > style.width) coloured += '\n', used = width;
    coloured += ansi.written(attribution.scores[i] / largest, captions[i]).append(ansi.reset()) + ' ';
    if (attribution.scores[i] != 0) scores.emplace_back(captions[i], attribution.scores[i]);
  }
  std::string text = draw_caption(attribution_caption(attribution), style);
  if (ansi.has_colour())
    text += coloured + "\n\n" + draw_scale(largest, true, "added to the " + unit_of(attribution), style);
  return text + "\n" + draw_largest(scores, 12, style);
}

std::string report_json(const TokenAttribution& attribution) {
  Json json{{"text", attribution.text}};
  json.update(behaviour_json(attribution));
  json.update({{"value", with_digits(attribution.value, 7)}, {"baseline", with_digits(attribution.baseline, 7)}});
  for (std::size_t i = 0; const AttendedToken& token : typed_tokens(attribution))
    json["tokens"].push_back(
        {{"text", token.text}, {"id", token.id}, {"score", with_digits(attribution.scores[i++], 7)}});
  return printable_json(json) + '\n';
}

}  // namespace heed::inspect
