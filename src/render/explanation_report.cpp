#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "render/captions.hpp"
#include "render/head_report.hpp"
#include "support/json.hpp"

namespace heed::inspect {
namespace {

using HeadValue = std::function<double(const Explanation::Head&)>;

/// The four largest and the four most negative.
std::string extremes(std::vector<Explanation::Head> heads, const HeadValue& value, const TerminalStyle& style) {
  std::ranges::stable_sort(heads, std::greater(), value);
  const double largest = std::max({value(heads.front()), -value(heads.back()), 1e-9});
  std::string text = "\n";
  for (std::size_t i = 0; i < heads.size(); ++i) {
    const double own = value(heads[i]);
    if (!(i < 4 && own > 0) && !(i + 4 >= heads.size() && own < 0)) continue;
    const std::string bar = bar_of(std::abs(own) / largest, std::clamp(style.width - 24, 0, 30));
    text += fmt::format("  {:13}{:+7.2f}{}{}\n", name_of(heads[i].id), own, bar.empty() ? "" : " ", bar);
  }
  return text;
}

std::vector<HeadGrid> grids_by(const Explanation& explanation, bool patched) {
  const AttentionKind last = explanation.heads.back().id.kind;
  const bool translates = last == AttentionKind::cross;
  std::vector<HeadGrid> grids;
  for (const AttentionKind kind : attention_kinds) {
    if (translates && kind == AttentionKind::encoder && !patched) continue;
    HeadGrid grid{patched ? "Change when patched" : "Direct share"};
    if (translates) grid.title += fmt::format(", {}", name_of(kind));
    for (const Explanation::Head& head : explanation.heads) {
      if (head.id.kind == kind) grid.add(head.id, patched ? head.patched.value_or(0) : head.direct);
    }
    if (kind == last && !patched) {
      grid.columns.emplace_back("ff");
      for (std::size_t layer = 0; layer < grid.layers.size(); ++layer)
        grid.layers[layer].push_back(explanation.feed_forward[layer]);
    }
    if (!grid.layers.empty()) grids.push_back(grid);
  }
  return grids;
}

/// The tokens of the first prompts, in which a reader can see the spaces.
std::string listed_answers(const Explanation& explanation) {
  constexpr std::size_t most = 20;
  std::string list;
  for (const auto& [answer, versus] : std::span(explanation.prompts).first(std::min(most, explanation.prompts.size())))
    list +=
        (list.empty() ? "Answers: " : ", ") + quoted_token(answer) + (versus ? " less " + quoted_token(*versus) : "");
  return explanation.prompts.size() > most ? list + ", …" : list;
}

}  // namespace

std::vector<HeadGrid> grids_of(const Explanation& explanation) {
  std::vector<HeadGrid> grids = grids_by(explanation, false);
  if (explanation.against) std::ranges::copy(grids_by(explanation, true), std::back_inserter(grids));
  return grids;
}

std::string draw_report(const Explanation& explanation, const TerminalStyle& style) {
  const auto& [answer, versus] = explanation.prompts.front();
  std::string what = "Logit of " + quoted_token(answer);
  if (versus) what += " less that of " + quoted_token(*versus);
  if (explanation.prompts.size() > 1)
    what = fmt::format("Mean logit{} of {} prompts", versus ? " difference" : "", explanation.prompts.size());
  double heads = 0;
  for (const Explanation::Head& head : explanation.heads) heads += head.direct;
  const double feed_forward = std::accumulate(explanation.feed_forward.begin(), explanation.feed_forward.end(), 0.0);
  std::string text = paragraph(fmt::format("{}: {:.2f}", what, explanation.logit_difference), style.width);
  if (explanation.prompts.size() > 1) text += paragraph(listed_answers(explanation), style.width);
  text += paragraph(fmt::format("Heads {:+.2f}, feed-forward (ff) {:+.2f}, embedding {:+.2f}, biases {:+.2f}", heads,
                                feed_forward, explanation.embedding, explanation.biases),
                    style.width);
  if (explanation.against)
    text += paragraph(fmt::format("On the text to patch from: {:.2f}", *explanation.against), style.width);
  for (const HeadGrid& grid : grids_by(explanation, false)) text += draw_grid(grid, style);
  text += extremes(explanation.heads, &Explanation::Head::direct, style);
  if (!explanation.against) return text;
  for (const HeadGrid& grid : grids_by(explanation, true)) text += draw_grid(grid, style);
  return text + extremes(
                    explanation.heads, [](const auto& head) { return head.patched.value_or(0); }, style);
}

std::string report_json(const Explanation& explanation) {
  const auto number = [](double value) { return with_digits(value, 7); };
  Json json{{"prompts", explanation.prompts.size()}}, answers;
  for (const auto& [answer, versus] : explanation.prompts) {
    answers.push_back({{"answer", answer}});
    if (versus) answers.back()["versus"] = *versus;
  }
  json.update(answers.size() == 1 ? answers.front() : Json{{"answers", answers}});
  json["logit_difference"] = number(explanation.logit_difference);
  if (explanation.against) json["against"] = number(*explanation.against);
  json["embedding"] = number(explanation.embedding);
  json["biases"] = number(explanation.biases);
  for (std::size_t layer = 0; const double share : explanation.feed_forward)
    json["feed_forward"].push_back({{"layer", layer++}, {"direct", number(share)}});
  for (const auto& [id, direct, patched] : explanation.heads) {
    json["heads"].push_back(
        {{"kind", name_of(id.kind)}, {"layer", id.layer}, {"head", id.head}, {"direct", number(direct)}});
    if (patched) json["heads"].back()["patched"] = number(*patched);
  }
  return printable_json(json) + '\n';
}

}  // namespace heed::inspect
