// A circuit: how much it keeps, its strongest parts, and its graph.
#include <fmt/core.h>

#include <map>
#include <nlohmann/json.hpp>

#include "render/captions.hpp"
#include "render/causal/behaviour.hpp"
#include "render/causal/reports.hpp"
#include "render/svg/graph_module.hpp"
#include "render/svg/line_plot.hpp"
#include "render/svg/parts.hpp"
#include "support/markup.hpp"
#include "support/module.hpp"

namespace heed::inspect {
namespace {

std::vector<std::string> circuit_caption(const Circuit& circuit) {
  std::vector<std::string> caption = caption_of(circuit, circuit.full);
  caption.push_back("On the corrupted prompts: " + metric_text(circuit, circuit.corrupted));
  if (circuit.full <= circuit.corrupted)
    caption.emplace_back(
        "The model does no better on the prompts than on the corrupted ones, so there is no behaviour to find");
  if (circuit.edges.empty()) {
    caption.emplace_back("The best edges make no path from the embedding to the logits; ask for more with --edges");
    return caption;
  }
  caption.push_back(
      fmt::format("With {} of {} edges, and all others corrupted: {}, which keeps {:.1f}% of the behaviour",
                  circuit.edges.size(), circuit.all_edges, metric_text(circuit, circuit.kept), 100 * circuit.share()));
  return caption;
}

std::string trials_title(const Circuit& circuit) {
  return circuit.trial_prompts < circuit.prompts.size()
             ? fmt::format("Percent kept, on the first {} prompts", circuit.trial_prompts)
             : "Percent kept";
}

DrawnGraph drawn_graph(const Circuit& circuit, bool dark) {
  const auto draw = reinterpret_cast<decltype(&heed_draw_graph_1)>(
      module_symbol("graph", "heed_draw_graph_1",
                    "a circuit's graph needs Graphviz, and this heed was built without; write a .dot file, or install "
                    "libgraphviz-dev and build with -Dgraphviz=enabled"));
  DrawnGraph drawn;
  draw(circuit_dot(circuit, dark), drawn);
  return drawn;
}

constexpr std::string_view graph_key =
    "A head is layer.head, and ff a feed-forward layer. A wider edge has a larger score, and an orange one a negative "
    "score.";

}  // namespace

std::string circuit_dot(const Circuit& circuit, bool dark) {
  // More would take minutes to lay out, and could not be told apart.
  constexpr std::size_t most_drawn = 500;
  const svg::Theme theme(dark);
  std::map<std::pair<int, int>, double> links;
  std::set<int> used;
  double largest = 1e-30;
  for (const CircuitEdge& edge : std::span(circuit.edges).first(std::min(most_drawn, circuit.edges.size()))) {
    links[{edge.from, edge.to}] += edge.score;
    used.insert({edge.from, edge.to});
  }
  for (const auto& [ends, score] : links) largest = std::max(largest, std::abs(score));
  std::string dot = fmt::format(
      "digraph circuit {{\n  graph [rankdir=BT, bgcolor=transparent, ranksep=0.22, nodesep=0.12, "
      "outputorder=edgesfirst]\n"
      "  node [shape=box, style=\"rounded,filled\", fontname=Helvetica, fontsize=11, height=0.26, width=0.4, "
      "margin=\"0.06,0.02\", "
      "fontcolor=\"{}\", color=\"{}\"]\n  edge [arrowsize=0.4]\n",
      theme.ink, theme.rule);
  const bool translates =
      std::ranges::count(circuit.nodes, AttentionKind::cross, [](const CircuitNode& node) { return node.id.kind; }) > 0;
  for (const int number : used) {
    const CircuitNode& node = circuit.nodes[number];
    const bool is_head = node.type == CircuitNode::Type::head;
    std::string label = is_head ? fmt::format("{}.{}", node.id.layer, node.id.head)
                        : node.type == CircuitNode::Type::feed_forward ? fmt::format("ff {}", node.id.layer)
                                                                       : node.name();
    if (translates && label != node.name()) label.insert(0, fmt::format("{} ", name_of(node.id.kind)));
    dot += fmt::format("  \"{0}\" [id=\"{0}\", label=\"{1}\", fillcolor=\"{2}\"{3}]\n", node.name(), label,
                       is_head ? theme.colour_of(0.2) : std::string(theme.masked), is_head ? ", class=head" : "");
  }
  for (const auto& [ends, score] : links) {
    const double share = std::sqrt(std::abs(score) / largest);
    dot += fmt::format("  \"{}\" -> \"{}\" [penwidth={:.2f}, color=\"{}{:02x}\"]\n", circuit.nodes[ends.first].name(),
                       circuit.nodes[ends.second].name(), 0.3 + 4 * share, score < 0 ? theme.mark : theme.line,
                       std::lround(std::lerp(60, 255, share)));
  }
  return dot + "}\n";
}

std::string circuit_markup(const Circuit& circuit) {
  return fmt::format("<p class=\"note\">{}. {} Choose a head to see its attention.</p>\n<div id=\"graph\">{}</div>",
                     escape_markup(circuit_caption(circuit).back()), graph_key, drawn_graph(circuit, false).svg);
}

void add_report(SvgSheet& sheet, const Circuit& circuit) {
  sheet.add_caption(circuit_caption(circuit));
  Series kept{trials_title(circuit), svg::Theme(sheet.is_dark()).line, true, {{0, 0}}};
  for (const auto& [edges, share] : circuit.trials) kept.points.push_back({static_cast<double>(edges), 100 * share});
  sheet.append(line_plot({&kept, 1}, "edges in the circuit", std::max(5.0, kept.points.back().x), false), plot_width,
               plot_height);
  sheet.add_caption(std::array{std::string(graph_key)});
  const DrawnGraph graph = drawn_graph(circuit, sheet.is_dark());
  sheet.append(graph.svg, graph.width, graph.height + svg::margin);
}

std::string draw_report(const Circuit& circuit, const TerminalStyle& style) {
  const AnsiFormatter ansi(style.colours);
  std::string text = draw_caption(circuit_caption(circuit), style) + "\n" + ansi.bold(trials_title(circuit)) + "\n";
  for (const auto& [edges, share] : circuit.trials) {
    const std::string bar = bar_of(std::clamp(share, 0.0, 1.0), std::clamp(style.width - 24, 0, 30));
    text += fmt::format("{:8} edges{:7.1f}{}{}\n", edges, 100 * share, bar.empty() ? "" : " ", bar);
  }
  std::map<std::string, double> nodes;
  std::vector<std::pair<std::string, double>> edges;
  for (const auto& [from, to, input, score] : circuit.edges) {
    nodes[circuit.nodes[from].name()] += score;
    edges.emplace_back(fmt::format("{} → {}{}{}", circuit.nodes[from].name(), circuit.nodes[to].name(),
                                   input ? " " : "", input ? name_of(*input) : ""),
                       score);
  }
  return text + "\n" + ansi.bold("Nodes, by the scores of the edges that leave them") + "\n" +
         draw_largest({nodes.begin(), nodes.end()}, 24, style) + "\n" + ansi.bold("Strongest edges") + "\n" +
         draw_largest(edges, 12, style);
}

std::string report_json(const Circuit& circuit) {
  const auto number = [](double value) { return with_digits(value, 7); };
  Json json{{"prompts", circuit.prompts.size()},
            {"metric", name_of(circuit.metric)},
            {"full", number(circuit.full)},
            {"corrupted", number(circuit.corrupted)},
            {"circuit", number(circuit.kept)},
            {"share", number(circuit.share())},
            {"all_edges", circuit.all_edges},
            {"steps", circuit.steps},
            {"trial_prompts", circuit.trial_prompts},
            {"heads", Json::array()},
            {"edges", Json::array()}};
  for (const auto& [edges, share] : circuit.trials)
    json["trials"].push_back({{"edges", edges}, {"share", number(share)}});
  for (const auto& [id, score] : circuit.heads())
    json["heads"].push_back(
        {{"kind", name_of(id.kind)}, {"layer", id.layer}, {"head", id.head}, {"score", number(score)}});
  for (const auto& [from, to, input, score] : circuit.edges) {
    json["edges"].push_back(
        {{"from", circuit.nodes[from].name()}, {"to", circuit.nodes[to].name()}, {"score", number(score)}});
    if (input) json["edges"].back()["input"] = name_of(*input);
  }
  return compact_json(json) + '\n';
}

}  // namespace heed::inspect
