// What heads do over a corpus, for people and for programs.
#pragma once

#include <string>

#include "analysis/head_statistics.hpp"
#include "render/svg/sheet.hpp"
#include "render/terminal.hpp"

namespace heed::inspect {

/// A table for each kind, and for one stack a grid of the roles.
std::string draw_report(const HeadReport& report, const TerminalStyle& style);
void add_report(SvgSheet& sheet, const HeadReport& report);
/// One object on one line.
std::string report_json(const HeadReport& report);

}  // namespace heed::inspect
