// What heed-graph.so offers. It links Graphviz.
#pragma once

#include <string>

namespace heed {

struct DrawnGraph {
  std::string svg;               ///< one element
  double width = 0, height = 0;  ///< in pixels
};

}  // namespace heed

/// Lays out a graph that is written in DOT. Throws Error.
extern "C" void heed_draw_graph_1(const std::string& dot, heed::DrawnGraph& drawn);
