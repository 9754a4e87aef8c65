// What heads do over a corpus or for one prediction, for people and for programs.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "analysis/explanation.hpp"
#include "analysis/head_statistics.hpp"
#include "render/terminal.hpp"

namespace heed::inspect {

/// A table for each kind, and for one stack a grid of the roles.
std::string draw_report(const HeadReport& report, const TerminalStyle& style);
/// Grids of the shares and of the patches, and the largest of each.
std::string draw_report(const Explanation& explanation, const TerminalStyle& style);

std::vector<HeadGrid> grids_of(const HeadReport& report);
std::vector<HeadGrid> grids_of(const Explanation& explanation);

/// One object on one line.
std::string report_json(const HeadReport& report);
std::string report_json(const Explanation& explanation);

}  // namespace heed::inspect
