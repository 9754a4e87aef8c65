// Patches by layer and position, or by layer and head.
#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "render/captions.hpp"
#include "render/causal/behaviour.hpp"
#include "render/causal/reports.hpp"

namespace heed::inspect {
namespace {

Grid grid_of(const Patching& patching, const Patching::Table& table) {
  const PatchSweep& sweep = table.sweep;
  Grid grid{fmt::format("{}:{}", name_of(sweep.kind), name_of(sweep.point)), "change in " + unit_of(patching)};
  if (sweep.head) grid.title += fmt::format(", head {}", *sweep.head);
  if (sweep.position) grid.title += fmt::format(", position {}", *sweep.position);
  if (sweep.by_position) {
    grid.rows = captions_of(table.tokens, 20);
    grid.values.resize(grid.rows.size());
    grid.row_name = "token";
    grid.column_name = "layer";
  }
  for (int layer = 0; layer < std::ssize(table.changes); ++layer) {
    if (sweep.by_position) grid.columns.push_back(std::to_string(layer));
    for (int i = 0; i < std::ssize(table.counts); ++i)
      sweep.by_position ? grid.values[i].push_back(table.changes[layer][i])
                        : grid.add({sweep.kind, layer, i}, table.changes[layer][i]);
  }
  return grid;
}

std::vector<std::string> patching_caption(const Patching& patching) {
  std::vector<std::string> caption = caption_of(patching, patching.full);
  if (patching.against) caption.push_back("On the text to patch from: " + metric_text(patching, *patching.against));
  caption.push_back(fmt::format("Each cell is the change when that activation alone is replaced by {}.",
                                patching.against     ? "that text's"
                                : patching.uses_mean ? "its mean"
                                                     : "zeros"));
  if (std::ranges::any_of(patching.tables,
                          [](const auto& table) { return table.counts.front() < table.counts.back(); }))
    caption.emplace_back("The prompts are aligned at their ends, and the tokens are the longest one's.");
  return caption;
}

}  // namespace

void add_report(SvgSheet& sheet, const Patching& patching) {
  std::vector<Grid> grids;
  grids.reserve(patching.tables.size());
  for (const Patching::Table& table : patching.tables) grids.push_back(grid_of(patching, table));
  sheet.add_caption(patching_caption(patching));
  sheet.add(grids);
}

std::string draw_report(const Patching& patching, const TerminalStyle& style) {
  std::string text = draw_caption(patching_caption(patching), style);
  for (const Patching::Table& table : patching.tables) text += draw_grid(grid_of(patching, table), style);
  return text;
}

std::string report_json(const Patching& patching) {
  Json json = behaviour_json(patching);
  json["full"] = with_digits(patching.full, 7);
  if (patching.against) json["against"] = with_digits(*patching.against, 7);
  for (const auto& [sweep, changes, tokens, counts] : patching.tables) {
    Json table{{"kind", name_of(sweep.kind)},
               {"point", name_of(sweep.point)},
               {"by", sweep.by_position ? "position" : "head"}};
    for (const AttendedToken& token : tokens) table["tokens"].push_back(token.text);
    for (const std::vector<double>& layer : changes) {
      Json& row = table["changes"].emplace_back();
      for (const double change : layer) row.push_back(with_digits(change, 7));
    }
    json["patches"].push_back(table);
  }
  return printable_json(json) + '\n';
}

}  // namespace heed::inspect
