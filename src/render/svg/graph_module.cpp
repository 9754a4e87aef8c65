#include "render/svg/graph_module.hpp"

#include <gvc.h>
#include <gvplugin.h>

#include <cstdio>
#include <cstdlib>
#include <memory>

#include <heed/error.hpp>

// The plugins are linked, so that a packaged heed needs no installed Graphviz. No header of theirs has these tables.
extern "C" gvplugin_library_t gvplugin_core_LTX_library, gvplugin_dot_layout_LTX_library;

void heed_draw_graph_1(const std::string& dot, heed::DrawnGraph& drawn) {
  static const lt_symlist_t plugins[]{{"gvplugin_core_LTX_library", &gvplugin_core_LTX_library},
                                      {"gvplugin_dot_layout_LTX_library", &gvplugin_dot_layout_LTX_library},
                                      {}};
  const std::unique_ptr<GVC_t, decltype(&gvFreeContext)> context(gvContextPlugins(plugins, 0), gvFreeContext);
  const std::unique_ptr<Agraph_t, decltype(&agclose)> graph(agmemread(dot.c_str()), agclose);
  if (!graph || gvLayout(context.get(), graph.get(), "dot") != 0)
    throw heed::Error("Graphviz cannot lay out the graph");
  // The types of gvRenderData differ between versions.
  char* bytes = nullptr;
  std::size_t size = 0;
  FILE* stream = open_memstream(&bytes, &size);
  if (stream != nullptr && (gvRender(context.get(), graph.get(), "svg", stream) | std::fclose(stream)) == 0)
    drawn.svg.assign(bytes, size);
  std::free(bytes);
  // Points, with 4 around the graph.
  drawn.width = (GD_bb(graph.get()).UR.x + 8) * 4 / 3;
  drawn.height = (GD_bb(graph.get()).UR.y + 8) * 4 / 3;
  gvFreeLayout(context.get(), graph.get());
  if (drawn.svg.erase(0, drawn.svg.find("<svg")).empty()) throw heed::Error("Graphviz cannot draw the graph");
}
