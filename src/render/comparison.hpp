// How attention differs between two texts or two models: as text, as a figure, and as one line of JSON.
#pragma once

#include <string>

#include "analysis/comparison.hpp"
#include "render/svg/sheet.hpp"
#include "render/terminal.hpp"

namespace heed::inspect {

struct ComparisonReport {
  /// The two texts or models.
  std::string first, second;
  AttentionDifference difference;
  /// Of one map. By default it is that of the head that changed most.
  HeadSelection selection{};
};

std::string draw_report(const ComparisonReport& report, const TerminalStyle& style);
void add_report(SvgSheet& sheet, const ComparisonReport& report);
std::string report_json(const ComparisonReport& report);

}  // namespace heed::inspect
