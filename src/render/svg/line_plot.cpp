#include "render/svg/line_plot.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "render/svg/parts.hpp"

namespace heed::inspect {
namespace {

/// From zero to a round number, in about five round intervals.
struct PlotScale {
  explicit PlotScale(double greatest) {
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

}  // namespace

std::string line_plot(std::span<const Series> all, std::string_view x_name, double greatest_x, bool with_last) {
  constexpr double left = 56, right = 456, top = 44, bottom = 292, font = 13;
  constexpr std::string_view centred = R"( text-anchor="middle")";
  double greatest = 0;
  for (const Series& series : all) {
    for (const Series::Point& point : series.points) greatest = std::max(greatest, point.y);
  }
  const PlotScale across(greatest_x), up(greatest);
  std::string plot = svg::text_at((left + right) / 2, bottom + 36, font, x_name, centred);
  for (int tick = 0; tick <= up.ticks; ++tick) {
    const double y = up.map(tick * up.interval, bottom, top);
    plot += fmt::format("<path d='M{} {:.1f}H{}' stroke='#888' stroke-opacity='{}'/>\n", left, y, right,
                        tick == 0 ? 1 : 0.25);
    plot += svg::text_at(left - 8, y + 4, font, fmt::format("{:g}", tick * up.interval), R"( text-anchor="end")");
  }
  for (int tick = 0; tick <= across.ticks; ++tick) {
    const double x = tick * across.interval;
    plot += svg::text_at(across.map(x, left, right), bottom + 18, font, fmt::format("{:.0f}", x), centred);
  }
  for (double start = left; const auto& [name, colour, has_dots, points] : all) {
    if (points.empty()) continue;
    std::string line;
    for (const Series::Point& point : points) {
      const double x = across.map(point.x, left, right), y = up.map(point.y, bottom, top);
      line += fmt::format("{:.1f},{:.1f} ", x, y);
      if (has_dots) plot += fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='2.5' fill='{}'/>\n", x, y, colour);
    }
    plot += fmt::format("<polyline points='{}' fill='none' stroke='{}' stroke-width='1.5'/>\n", line, colour);
    plot += svg::text_at(start, top - 18, font, with_last ? fmt::format("{} {:.4g}", name, points.back().y) : name,
                         fmt::format(R"( fill="{}")", colour));
    start += (right - left) / 2;
  }
  return plot;
}

}  // namespace heed::inspect
