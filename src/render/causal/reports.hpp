// Why a model predicts what it does: each result as text, as a figure, and as one line of JSON.
#pragma once

#include <string>

#include "analysis/causal/patching.hpp"
#include "analysis/circuit/circuit.hpp"
#include "render/svg/sheet.hpp"
#include "render/terminal.hpp"

namespace heed::inspect {

std::string draw_report(const Explanation& explanation, const TerminalStyle& style);
std::string draw_report(const Patching& patching, const TerminalStyle& style);
std::string draw_report(const Circuit& circuit, const TerminalStyle& style);
std::string draw_report(const TokenAttribution& attribution, const TerminalStyle& style);

void add_report(SvgSheet& sheet, const Explanation& explanation);
void add_report(SvgSheet& sheet, const Patching& patching);
/// Throws Error if Graphviz is missing.
void add_report(SvgSheet& sheet, const Circuit& circuit);
void add_report(SvgSheet& sheet, const TokenAttribution& attribution);

std::string report_json(const Explanation& explanation);
std::string report_json(const Patching& patching);
std::string report_json(const Circuit& circuit);
std::string report_json(const TokenAttribution& attribution);

/// The graph in Graphviz's language. Edges into a head's three inputs are drawn as one.
std::string circuit_dot(const Circuit& circuit, bool dark);
/// For the page: a summary, and the graph, in which a node has its name as its id.
std::string circuit_markup(const Circuit& circuit);

}  // namespace heed::inspect
