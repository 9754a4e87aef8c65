// Direct logit attributions of heads and feed-forward layers, and their patches.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "render/captions.hpp"
#include "render/causal/behaviour.hpp"
#include "render/causal/reports.hpp"

namespace heed::inspect {
namespace {

/// Direct logit attributions are always of logits.
Behaviour in_logits(Behaviour behaviour) {
  behaviour.metric = Metric::logit;
  return behaviour;
}

std::vector<Grid> grids_by(const Explanation& explanation, bool patched) {
  const AttentionKind last = explanation.heads.back().id.kind;
  const bool translates = last == AttentionKind::cross;
  std::vector<Grid> grids;
  for (const AttentionKind kind : attention_kinds) {
    if (translates && kind == AttentionKind::encoder && !patched) continue;
    Grid grid{patched ? "Change when patched" : "Direct logit attribution",
              patched ? unit_of(explanation) : unit_of(in_logits(explanation))};
    if (translates) grid.title += fmt::format(", {}", name_of(kind));
    for (const Explanation::Head& head : explanation.heads) {
      if (head.id.kind == kind) grid.add(head.id, patched ? head.patched.value_or(0) : head.direct);
    }
    if (kind == last) {
      grid.columns.emplace_back("ff");
      for (std::size_t layer = 0; layer < grid.rows.size(); ++layer)
        grid.values[layer].push_back((patched ? explanation.feed_forward_patched : explanation.feed_forward)[layer]);
    }
    if (!grid.rows.empty()) grids.push_back(grid);
  }
  return grids;
}

std::vector<std::string> explanation_caption(const Explanation& explanation) {
  std::vector<std::string> caption = caption_of(in_logits(explanation), explanation.logit_difference);
  double heads = 0;
  for (const Explanation::Head& head : explanation.heads) heads += head.direct;
  const double feed_forward = std::accumulate(explanation.feed_forward.begin(), explanation.feed_forward.end(), 0.0);
  caption.push_back(fmt::format("Heads {:+.2f}, feed-forward (ff) {:+.2f}, embedding {:+.2f}, biases {:+.2f}", heads,
                                feed_forward, explanation.embedding, explanation.biases));
  if (!explanation.against) return caption;
  if (explanation.metric != Metric::logit)
    caption.push_back(fmt::format("The {}: {:.3f}", unit_of(explanation), *explanation.full));
  caption.push_back("On the text to patch from: " + metric_text(explanation, *explanation.against));
  return caption;
}

}  // namespace

void add_report(SvgSheet& sheet, const Explanation& explanation) {
  std::vector<Grid> grids = grids_by(explanation, false);
  if (explanation.against) std::ranges::copy(grids_by(explanation, true), std::back_inserter(grids));
  sheet.add_caption(explanation_caption(explanation));
  sheet.add(grids);
}

std::string draw_report(const Explanation& explanation, const TerminalStyle& style) {
  std::string text = draw_caption(explanation_caption(explanation), style);
  for (const bool patched : {false, true}) {
    if (patched && !explanation.against) break;
    for (const Grid& grid : grids_by(explanation, patched)) text += draw_grid(grid, style);
    std::vector<std::pair<std::string, double>> heads;
    heads.reserve(explanation.heads.size());
    for (const Explanation::Head& head : explanation.heads)
      heads.emplace_back(name_of(head.id), patched ? *head.patched : head.direct);
    text += "\n" + draw_largest(heads, 8, style);
  }
  return text;
}

std::string report_json(const Explanation& explanation) {
  const auto number = [](double value) { return with_digits(value, 7); };
  Json json = behaviour_json(explanation);
  json["logit_difference"] = number(explanation.logit_difference);
  if (explanation.against)
    json.update({{"full", number(*explanation.full)}, {"against", number(*explanation.against)}});
  json["embedding"] = number(explanation.embedding);
  json["biases"] = number(explanation.biases);
  for (std::size_t layer = 0; layer < explanation.feed_forward.size(); ++layer) {
    json["feed_forward"].push_back({{"layer", layer}, {"direct", number(explanation.feed_forward[layer])}});
    if (explanation.against) json["feed_forward"].back()["patched"] = number(explanation.feed_forward_patched[layer]);
  }
  for (const auto& [id, direct, patched] : explanation.heads) {
    json["heads"].push_back(
        {{"kind", name_of(id.kind)}, {"layer", id.layer}, {"head", id.head}, {"direct", number(direct)}});
    if (patched) json["heads"].back()["patched"] = number(*patched);
  }
  return printable_json(json) + '\n';
}

}  // namespace heed::inspect
