#include "train/curves.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <vector>

namespace heed {
namespace {

constexpr int panel_width = 480;
constexpr int panel_height = 340;
constexpr double left = 56, right = 456, top = 44, bottom = 292;

struct Point {
  double step, value;
};

struct Series {
  std::string_view name, colour;
  bool dotted;
  std::vector<Point> points{};
};

/// From zero to a round number, in about five round intervals.
struct Scale {
  explicit Scale(double greatest) {
    const double rough = (greatest > 1e-6 ? std::min(greatest, 1e30) : 1) / 5;
    const double power = std::pow(10, std::floor(std::log10(rough)));
    interval = power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : rough > power ? 2 : 1);
    ticks = static_cast<int>(std::ceil(5 * rough / interval - 1e-9));
  }

  double map(double value, double from, double to) const {
    return from + (to - from) * std::clamp(value / (interval * ticks), 0.0, 1.0);
  }

  double interval;
  int ticks;
};

std::string label(double x, double y, std::string_view anchor, std::string_view text,
                  std::string_view colour = "#444") {
  return fmt::format("<text x='{:.1f}' y='{:.1f}' text-anchor='{}' fill='{}'>{}</text>\n", x, y, anchor, colour, text);
}

std::string grid(const Scale& steps, const Scale& values) {
  std::string svg = label((left + right) / 2, bottom + 36, "middle", "step");
  for (int tick = 0; tick <= values.ticks; ++tick) {
    const double y = values.map(tick * values.interval, bottom, top);
    svg += fmt::format("<path d='M{} {:.1f}H{}' stroke='{}'/>\n", left, y, right, tick == 0 ? "#444" : "#e2e2e2");
    svg += label(left - 8, y + 4, "end", fmt::format("{:g}", tick * values.interval));
  }
  for (int tick = 0; tick <= steps.ticks; ++tick) {
    const double step = tick * steps.interval;
    svg += label(steps.map(step, left, right), bottom + 18, "middle", fmt::format("{:.0f}", step));
  }
  return svg;
}

std::string curve(const Series& series, const Scale& steps, const Scale& values) {
  std::string points;
  std::string dots;
  for (const Point& point : series.points) {
    const double x = steps.map(point.step, left, right);
    const double y = values.map(point.value, bottom, top);
    points += fmt::format("{:.1f},{:.1f} ", x, y);
    if (series.dotted)
      dots += fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='2.5' fill='{}'/>\n", x, y, series.colour);
  }
  return fmt::format("<polyline points='{}' fill='none' stroke='{}' stroke-width='1.5'/>\n{}", points, series.colour,
                     dots);
}

std::string panel(int position, const std::vector<Series>& all, const Scale& steps) {
  double greatest = 0;
  for (const Series& series : all) {
    for (const Point& point : series.points) greatest = std::max(greatest, point.value);
  }
  const Scale values(greatest);
  std::string svg = fmt::format("<g transform='translate({})'>\n{}", position * panel_width, grid(steps, values));
  double x = left;
  for (const Series& series : all) {
    if (series.points.empty()) continue;
    svg += curve(series, steps, values);
    svg +=
        label(x, top - 18, "start", fmt::format("{} {:.4g}", series.name, series.points.back().value), series.colour);
    x += (right - left) / 2;
  }
  return svg + "</g>\n";
}

}  // namespace

std::string curves_svg(std::span<const LogLine> lines, const MetricName& metric) {
  Series training{"training loss", "#0072b2", lines.size() == 1};
  Series validation{"validation loss", "#d55e00", true};
  const std::string title = "validation " + metric.title;
  Series scores{title, "#007a58", true};
  for (const LogLine& line : lines) {
    const auto step = static_cast<double>(line.step);
    training.points.push_back({step, line.loss});
    if (!line.validation) continue;
    validation.points.push_back({step, line.validation->loss});
    scores.points.push_back({step, line.validation->metric(metric.key)});
  }
  const Scale steps(std::max(5.0, lines.empty() ? 0 : training.points.back().step));
  const bool validated = !scores.points.empty();
  return fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' font-family='sans-serif' "
      "font-size='13'>\n<title>Training curves</title>\n<rect width='{0}' height='{1}' fill='white'/>\n{2}{3}</svg>\n",
      (validated ? 2 : 1) * panel_width, panel_height, panel(0, {training, validation}, steps),
      validated ? panel(1, {scores}, steps) : "");
}

}  // namespace heed
