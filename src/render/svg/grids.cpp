// Tables of numbers, and texts, in colour.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "render/captions.hpp"
#include "render/svg/parts.hpp"
#include "render/svg/sheet.hpp"

namespace heed::inspect {
namespace {

using namespace svg;

constexpr double grid_cell = 26, grid_top = margin + 52;

double labels_length(const Grid& grid) { return 26 + longest_of(grid.rows, 11); }

std::string grid_at(double start, const Grid& grid, const Theme& theme) {
  const std::string centred = fmt::format(R"({} text-anchor="middle")", theme.muted);
  const double width = grid_cell * grid.columns.size(), height = grid_cell * grid.rows.size();
  const double x = start + labels_length(grid), largest = grid.largest();
  std::string svg = heading_at(start, grid.title) +
                    text_at(x + width / 2, grid_top - 21, 12, grid.column_name, centred) +
                    text_at(start + 10, grid_top + height / 2, 12, grid.row_name, centred, 90);
  for (std::size_t row = 0; row < grid.rows.size(); ++row) {
    const double y = grid_top + grid_cell * row;
    svg += text_at(x - 6, y + 17, 11, grid.rows[row], R"( text-anchor="end")");
    for (std::size_t column = 0; column < grid.columns.size(); ++column) {
      const double value = grid.values[row][column], level = value / largest, left = x + grid_cell * column;
      if (row == 0) svg += text_at(left + grid_cell / 2, y - 5, 11, grid.columns[column], R"( text-anchor="middle")");
      svg += box_at(left, y, grid_cell, grid_cell, theme.colour_of(level)) + '\n';
      if (std::abs(level) >= 0.15)
        svg += text_at(left + grid_cell / 2, y + 16.5, 10, grid.written(value),
                       theme.ink_on(level) + R"( text-anchor="middle")");
    }
  }
  return svg + theme.frame_at(x, grid_top, width, height) +
         scale_at(x, grid_top + height + 12, largest, grid.is_signed(), grid.unit, theme);
}

}  // namespace

void SvgSheet::add(std::span<const Grid> grids) {
  for (std::size_t first = 0; first < grids.size(); first += 2) {
    std::string svg;
    double x = margin, bottom = 0;
    for (const Grid& grid : grids.subspan(first, std::min<std::size_t>(2, grids.size() - first))) {
      svg += grid_at(x, grid, Theme(style_.dark));
      const double body = std::max(grid_cell * grid.columns.size(), scale_length(grid.unit));
      x += std::max(labels_length(grid) + body, heading_length(grid.title)) + 2 * margin;
      bottom = std::max(bottom, grid_top + grid_cell * grid.rows.size());
    }
    append(svg, x - margin, bottom + 36 + margin);
  }
}

void SvgSheet::add(std::span<const std::string> captions, std::span<const float> scores, std::string_view unit) {
  constexpr double font = 14, pitch = 26, widest = 720;
  const Theme theme(style_.dark);
  double largest = 1e-9, x = margin, y = margin, right = margin + 10 + scale_length(unit);
  for (const float score : scores) largest = std::max<double>(largest, std::abs(score));
  std::string svg;
  for (std::size_t i = 0; i < captions.size(); ++i) {
    const double width = std::ceil(length_of(captions[i], font)) + 6, level = scores[i] / largest;
    if (x + width > widest) x = margin, y += pitch;
    svg += box_at(x, y, width, pitch - 4, theme.colour_of(level)) +
           text_at(x + width / 2, y + 16, font, captions[i], theme.ink_on(level) + R"( text-anchor="middle")");
    right = std::max(right, x += width + 2);
  }
  append(svg + scale_at(margin + 10, y + pitch + 8, largest, true, unit, theme), right + margin,
         y + pitch + 32 + margin);
}

void SvgSheet::add_caption(std::span<const std::string> paragraphs) {
  std::string svg;
  double y = margin, width = 0;
  for (const std::string& part : paragraphs) {
    for (const std::string& line : wrapped(part, 100)) {
      svg += text_at(margin, y += 17, 12, line);
      width = std::max(width, length_of(line, 12));
    }
  }
  append(svg, width + 2 * margin, y + 4);
}

}  // namespace heed::inspect
