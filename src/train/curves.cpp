#include "train/curves.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "render/svg/line_plot.hpp"

namespace heed {

std::string curves_svg(std::span<const LogLine> lines, const MetricName& metric) {
  using inspect::Series;
  Series training{"training loss", "#0072b2", lines.size() == 1}, validation{"validation loss", "#d55e00"};
  Series scores{"validation " + metric.title, "#007a58"};
  Series induction{"best induction score", "#a23b8f"}, previous{"best previous token", "#8a6d00"};
  for (const LogLine& line : lines) {
    const auto step = static_cast<double>(line.step);
    training.points.push_back({step, line.loss});
    if (!line.validation) continue;
    validation.points.push_back({step, line.validation->loss});
    scores.points.push_back({step, line.validation->metric(metric.key)});
    if (!line.validation->metrics.contains("induction")) continue;
    induction.points.push_back({step, line.validation->metric("induction")});
    previous.points.push_back({step, line.validation->metric("previous_token")});
  }
  const double steps = std::max(5.0, lines.empty() ? 0 : training.points.back().x);
  std::string svg;
  int width = 0;
  for (const std::vector<Series>& panel : {std::vector{training, validation}, {scores}, {induction, previous}}) {
    if (width > 0 && panel.front().points.empty()) continue;
    svg += fmt::format("<g transform='translate({})'>\n{}</g>\n", width, inspect::line_plot(panel, "step", steps));
    width += inspect::plot_width;
  }
  return fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' font-family='sans-serif' "
      "fill='#444'>\n<title>Training curves</title>\n<rect width='{0}' height='{1}' fill='white'/>\n{2}</svg>\n",
      width, inspect::plot_height, svg);
}

}  // namespace heed
