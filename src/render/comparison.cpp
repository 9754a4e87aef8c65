#include "render/comparison.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "render/causal/behaviour.hpp"

namespace heed::inspect {
namespace {

std::vector<std::string> comparison_caption(const ComparisonReport& report) {
  return {"From: " + report.first, "To: " + report.second};
}

Grid change_grid(const AttentionDifference& difference) {
  std::vector<AttentionDifference::Entry> heads = difference.heads;
  std::ranges::sort(heads, {}, [](const auto& head) { return std::pair(head.id.layer, head.id.head); });
  Grid grid{"Change by head", "share of the weight that moves"};
  for (const auto& [id, change] : heads) grid.add(id, change);
  return grid;
}

Figure change_figure(const ComparisonReport& report) {
  const auto& [layer, head] = report.selection;
  if (layer.how == How::mean || head.how == How::mean)
    return make_figure(report.difference.view, HeadSelection{layer.only() ? layer : Pick{How::mean}, {How::mean}});
  const HeadId most = std::ranges::find_if(report.difference.heads, [wanted = report.selection](const auto& each) {
                        return wanted.layer.only().value_or(each.id.layer) == each.id.layer &&
                               wanted.head.only().value_or(each.id.head) == each.id.head;
                      })->id;
  return make_figure(report.difference.view, HeadSelection{{How::one, most.layer}, {How::one, most.head}});
}

}  // namespace

std::string draw_report(const ComparisonReport& report, const TerminalStyle& style) {
  if (report.difference.heads.front().change == 0)
    return draw_caption(comparison_caption(report), style) + "The attention is identical in every head.\n";
  std::vector<std::pair<std::string, double>> heads;
  heads.reserve(report.difference.heads.size());
  for (const auto& [id, change] : report.difference.heads) heads.emplace_back(name_of(id), change);
  return draw_caption(comparison_caption(report), style) + draw_grid(change_grid(report.difference), style) + "\n" +
         draw_largest(heads, 5, style) + "\n" + draw_figure(change_figure(report), style);
}

void add_report(SvgSheet& sheet, const ComparisonReport& report) {
  sheet.add_caption(comparison_caption(report));
  sheet.add(change_figure(report), report.first + " → " + report.second);
  sheet.add(std::array{change_grid(report.difference)});
}

std::string report_json(const ComparisonReport& report) {
  const AttentionView& view = report.difference.view;
  Json json{{"from", report.first}, {"to", report.second}};
  for (const AttendedToken& token : view.queries) json["queries"].push_back(token.text);
  for (const AttendedToken& token : view.keys) json["keys"].push_back(token.text);
  for (const auto& [id, change] : report.difference.heads)
    json["heads"].push_back(
        {{"kind", name_of(id.kind)}, {"layer", id.layer}, {"head", id.head}, {"change", with_digits(change, 6)}});
  std::string line = printable_json(json);
  add_json_array(line, "difference", view.heads.to_vector(), view.heads.shape());
  return line + '\n';
}

}  // namespace heed::inspect
