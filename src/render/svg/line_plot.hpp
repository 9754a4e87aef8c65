// Curves over two axes that start at 0.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace heed::inspect {

inline constexpr int plot_width = 480, plot_height = 340;

struct Series {
  struct Point {
    double x, y;
  };

  std::string name;
  std::string_view colour;
  bool has_dots = true;
  std::vector<Point> points{};
};

/// SVG elements for one or two series, each named with its last value if `with_last`. Other text takes its parent's
/// fill.
std::string line_plot(std::span<const Series> all, std::string_view x_name, double greatest_x, bool with_last = true);

}  // namespace heed::inspect
