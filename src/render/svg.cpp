#include "render/svg.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include "render/captions.hpp"
#include "render/colours.hpp"
#include "support/markup.hpp"
#include "support/printable.hpp"

namespace heed::inspect {
namespace {

constexpr double margin = 14;
constexpr int levels = 128;
constexpr int longest_label = 24;
constexpr double slant = 55;  // of the column labels, in degrees

struct Theme {
  explicit Theme(bool is_dark) : dark(is_dark) {}

  std::string colour_of(double share) const { return hex_of(scale_colour(dark ? share : 1 - share)); }

  std::string frame_at(double x, double y, double width, double height, bool marks = false) const {
    return fmt::format(R"(<path fill="none" stroke="{}" stroke-width="{}" d="M{:.1f} {:.1f}h{:.1f}v{:.1f}h{:.1f}z"/>)"
                       "\n",
                       marks ? mark : rule, marks ? 2 : 0.6, x, y, width, height, -width);
  }

  bool dark;
  std::string_view paper = dark ? "#101218" : "#ffffff", ink = dark ? "#e6e9ee" : "#1b1f27";
  std::string_view rule = dark ? "#4a5160" : "#b9bec7", line = dark ? "#8fdcc0" : "#1f5f94";
  std::string_view mark = dark ? "#ff9d66" : "#c8431b";
  std::string_view muted = dark ? R"( fill="#9aa3b2")" : R"( fill="#5b6270")";
};

/// An estimate for Helvetica and its kin that errs on the wide side, since the viewer's font is not known.
double length_of(std::string_view text, double font) {
  double ems = 0;
  for (const std::string_view grapheme : graphemes(text)) {
    const auto is_among = [&](std::string_view some) { return some.find(grapheme) != std::string_view::npos; };
    const bool is_broad = is_among("mwMW@%") || (grapheme.front() >= 'A' && grapheme.front() <= 'Z');
    ems += is_among("fijlrt.,:;!' ") ? 0.34 : is_broad ? 0.88 : 0.6 * display_width(grapheme);
  }
  return ems * font;
}

double longest_of(const std::vector<std::string>& captions, double font) {
  double longest = 0;
  for (const std::string& caption : captions) longest = std::max(longest, length_of(caption, font));
  return longest;
}

std::string text_at(double x, double y, double font, std::string_view text, std::string_view attributes = {},
                    double turn = 0) {
  const std::string position = turn == 0
                                   ? fmt::format(R"(x="{:.1f}" y="{:.1f}")", x, y)
                                   : fmt::format(R"x(transform="translate({:.1f} {:.1f}) rotate({})")x", x, y, -turn);
  return fmt::format("<text {} font-size=\"{}\"{}>{}</text>\n", position, font, attributes, escape_markup(text));
}

std::string heading_of(const Figure& figure) { return figure.wording.title + ", " + figure.subtitle; }
/// Bold type is wider, and a font that stands in for Helvetica wider still.
double heading_length(std::string_view text) { return 1.2 * length_of(text, 14); }
std::string heading_at(double x, std::string_view text) {
  return text_at(x, margin + 12, 14, text, R"( font-weight="bold")");
}

/// One path for each level keeps a long sentence small, and cells of the lowest level are just the background.
std::string cells_of(const HeatMap& weights, float top, double x, double y, double cell, const Theme& theme) {
  std::array<std::string, levels> paths;
  const auto [rows, columns] = weights.shape();
  const std::vector<float> values = weights.to_vector();
  for (Index row = 0; row < rows; ++row) {
    for (Index column = 0; column < columns; ++column) {
      const long level = std::lround(std::min(values[row * columns + column] / top, 1.0F) * (levels - 1));
      if (level > 0) paths[level] += fmt::format("M{} {}h1v1h-1z", column, row);
    }
  }
  std::string svg =
      fmt::format(R"x(<g transform="translate({:.1f} {:.1f}) scale({:.4g})" shape-rendering="crispEdges">)x"
                  R"(<rect width="{}" height="{}" fill="{}"/>)",
                  x, y, cell, columns, rows, theme.colour_of(0));
  for (int level = 1; level < levels; ++level) {
    if (!paths[level].empty())
      svg += fmt::format("\n<path fill=\"{}\" d=\"{}\"/>", theme.colour_of(level / (levels - 1.0)), paths[level]);
  }
  return svg + "</g>\n" + theme.frame_at(x, y, cell * columns, cell * rows);
}

/// The drawing of one figure, from the origin: a title, a grid of panels with labels on its top and left, a legend.
class Drawing {
 public:
  Drawing(const Figure& figure, const Theme& theme)
      : figure_(figure),
        theme_(theme),
        queries_(captions_of(figure.queries, longest_label)),
        keys_(captions_of(figure.keys, longest_label)) {
    const auto tokens = static_cast<double>(std::max({keys_.size(), queries_.size(), std::size_t{1}}));
    // Small panels of a long sentence show its shape only: their labels could not be read.
    labelled_ = figure.is_single() || tokens <= 32;
    cell_ = figure.is_single() ? (tokens <= 32 ? 22 : 14) : labelled_ ? 10 : 200 / tokens;
    font_ = std::min(12.0, cell_ * 0.8);
    left_ = margin + 22 + (labelled_ ? longest_of(queries_, font_) + 6 : 0);
    top_ = margin + 48 + (labelled_ ? longest_of(keys_, font_) * std::sin(radians) + 8 : 0);
    across_ = std::max(cell_ * keys_.size(), figure.is_single() ? 0.0 : 120.0) + gap;
    down_ = cell_ * queries_.size() + (figure.is_single() ? 0 : 16) + gap;
  }

  double width() const {
    double overhang = 0;
    for (std::size_t i = 0; labelled_ && i < keys_.size(); ++i) {
      overhang = std::max(overhang, length_of(keys_[i], font_) * std::cos(radians) - cell_ * (keys_.size() - i - 1));
    }
    return margin + std::max({right() + overhang, margin + heading_length(heading_of(figure_)),
                              axis_centre() + axis_length() / 2,
                              left_ + bar_length + 12 + length_of(figure_.wording.measure, 11)});
  }
  double height() const {
    return margin + std::max(bottom() + 40, margin + 24 + length_of(figure_.wording.queries, 12));
  }

  std::string svg() const {
    const std::string centred = fmt::format(R"({} text-anchor="middle")", theme_.muted);
    std::string svg = heading_at(margin, heading_of(figure_));
    svg += text_at(axis_centre(), margin + 38, 12, figure_.wording.keys, centred);
    svg +=
        text_at(margin + 10, std::max((top_ + bottom()) / 2, margin + 24 + length_of(figure_.wording.queries, 12) / 2),
                12, figure_.wording.queries, centred, 90);
    for (std::size_t row = 0; row < figure_.rows.size(); ++row) {
      for (std::size_t column = 0; column < figure_.rows[row].size(); ++column) svg += panel(row, column);
    }
    return svg + legend();
  }

 private:
  static constexpr double gap = 10;
  static constexpr double bar_length = levels;
  static constexpr double radians = slant * std::numbers::pi / 180;

  double right() const { return left_ + across_ * figure_.rows.front().size() - gap; }
  double bottom() const { return top_ + down_ * figure_.rows.size() - gap; }
  double axis_length() const { return length_of(figure_.wording.keys, 12); }
  double axis_centre() const { return std::max((left_ + right()) / 2, margin + 22 + axis_length() / 2); }

  std::string panel(std::size_t row, std::size_t column) const {
    const Panel& panel = figure_.rows[row][column];
    const double x = left_ + across_ * column;
    const double y = top_ + down_ * row;
    std::string svg = cells_of(panel.weights, figure_.top, x, y, cell_, theme_);
    if (figure_.marked) {
      const auto [rows, columns] = *figure_.marked;
      svg += theme_.frame_at(x + cell_ * columns.first, y + cell_ * rows.first,
                             cell_ * (columns.second - columns.first), cell_ * (rows.second - rows.first), true);
    }
    if (!figure_.is_single()) svg += text_at(x, y + cell_ * queries_.size() + 13, 11, panel.name, theme_.muted);
    for (std::size_t i = 0; labelled_ && column == 0 && i < queries_.size(); ++i) {
      const std::string attributes =
          fmt::format(R"({} text-anchor="end")", is_special(figure_.queries[i]) ? theme_.muted : "");
      svg += text_at(x - 6, y + cell_ * (i + 0.5) + font_ * 0.35, font_, queries_[i], attributes);
    }
    for (std::size_t i = 0; labelled_ && row == 0 && i < keys_.size(); ++i) {
      svg += text_at(x + cell_ * (i + 0.5) + font_ * 0.2, y - 5, font_, keys_[i],
                     is_special(figure_.keys[i]) ? theme_.muted : "", slant);
    }
    return svg;
  }

  std::string legend() const {
    const double y = bottom() + 14;
    std::string svg = R"(<g shape-rendering="crispEdges">)";
    for (int level = 0; level < levels; level += 2) {
      svg += fmt::format(R"(<path fill="{}" d="M{:.1f} {:.1f}h2v10h-2z"/>)", theme_.colour_of(level / (levels - 1.0)),
                         left_ + level, y);
    }
    svg += "</g>\n" + theme_.frame_at(left_, y, bar_length, 10);
    for (const double share : {0.0, 0.5, 1.0}) {
      svg += text_at(left_ + bar_length * share, y + 23, 10, fmt::format("{:.2g}", figure_.top * share),
                     fmt::format(R"({} text-anchor="middle")", theme_.muted));
    }
    return svg + text_at(left_ + bar_length + 10, y + 9, 11, figure_.wording.measure, theme_.muted);
  }

  const Figure& figure_;
  const Theme& theme_;
  std::vector<std::string> queries_;
  std::vector<std::string> keys_;
  bool labelled_ = true;
  double cell_ = 0;
  double font_ = 0;
  double left_ = 0;    ///< of the first panel
  double top_ = 0;     ///< of the first panel
  double across_ = 0;  ///< from one panel to the next
  double down_ = 0;
};

/// The same interface, for queries on the left joined to keys on the right.
class LineDrawing {
 public:
  LineDrawing(const Figure& figure, const Theme& theme)
      : figure_(figure),
        theme_(theme),
        queries_(captions_of(figure.queries, longest_label)),
        keys_(captions_of(figure.keys, longest_label)),
        left_(longest_of(queries_, font) + 8),
        across_(left_ + span + longest_of(keys_, font) + 28),
        down_(pitch * std::max(queries_.size(), keys_.size()) + (figure.is_single() ? 0 : 30)) {}

  double width() const {
    return 2 * margin + std::max({across_ * figure_.rows.front().size(), heading_length(heading_of(figure_)),
                                  length_of(note(), 11)});
  }
  double height() const { return top + down_ * figure_.rows.size() + margin; }

  std::string svg() const {
    std::string svg = heading_at(margin, heading_of(figure_)) + text_at(margin, margin + 30, 11, note(), theme_.muted);
    for (double y = top; const std::vector<Panel>& row : figure_.rows) {
      for (double x = margin + left_; const Panel& panel : row) svg += lines(panel, std::exchange(x, x + across_), y);
      y += down_;
    }
    return svg;
  }

 private:
  static constexpr double font = 13, pitch = 20, span = 150, top = margin + 42;

  std::string note() const { return fmt::format("{} → {}", figure_.wording.queries, figure_.wording.keys); }

  std::string lines(const Panel& panel, double x, double y) const {
    const auto middle = [&](Index token) { return y + pitch * (token + 0.5); };
    const auto within = [](Index token, TokenRange range) { return token >= range.first && token < range.second; };
    const auto [rows, columns] = figure_.marked.value_or(std::pair<TokenRange, TokenRange>());
    const std::string marked = fmt::format(R"( fill="{}")", theme_.mark);
    std::string svg;
    for (Index i = 0; const float weight : panel.weights.to_vector()) {
      const Index query = i / std::ssize(keys_), key = i++ % std::ssize(keys_);
      if (weight < 0.02 * figure_.top) continue;
      svg += fmt::format(
          R"(<path stroke="{}" stroke-opacity="{:.2f}" stroke-width="{:.1f}" d="M{:.1f} {:.1f}L{:.1f} {:.1f}"/>)"
          "\n",
          within(query, rows) ? theme_.mark : theme_.line, weight / figure_.top, 1 + 2 * weight / figure_.top, x,
          middle(query), x + span, middle(key));
    }
    for (Index i = 0; i < std::ssize(queries_); ++i) {
      const std::string_view colour = within(i, rows) ? marked : is_special(figure_.queries[i]) ? theme_.muted : "";
      svg += text_at(x - 6, middle(i) + font * 0.35, font, queries_[i], fmt::format(R"({} text-anchor="end")", colour));
    }
    for (Index i = 0; i < std::ssize(keys_); ++i) {
      const std::string_view colour = within(i, columns) ? marked : is_special(figure_.keys[i]) ? theme_.muted : "";
      svg += text_at(x + span + 6, middle(i) + font * 0.35, font, keys_[i], colour);
    }
    return figure_.is_single() ? svg : svg + text_at(x, y + down_ - 16, 11, panel.name, theme_.muted);
  }

  const Figure& figure_;
  const Theme& theme_;
  std::vector<std::string> queries_, keys_;
  double left_, across_, down_;
};

constexpr double grid_cell = 26, grid_left = 36, grid_top = margin + 52;

/// Positive values are in the colour of lines, and negative ones in that of marks.
std::string grid_at(double x, const HeadGrid& grid, const Theme& theme) {
  const std::string centred = fmt::format(R"({} text-anchor="middle")", theme.muted);
  const double width = grid_cell * grid.columns.size(), height = grid_cell * grid.layers.size();
  std::string svg = heading_at(x, grid.title) + text_at(x + grid_left + width / 2, grid_top - 21, 12, "head", centred) +
                    text_at(x + 10, grid_top + height / 2, 12, "layer", centred, 90);
  for (std::size_t layer = 0; layer < grid.layers.size(); ++layer) {
    const double y = grid_top + grid_cell * layer;
    svg += text_at(x + grid_left - 11, y + 17, 11, std::to_string(layer), centred);
    for (std::size_t column = 0; column < grid.columns.size(); ++column) {
      const double value = grid.layers[layer][column], share = std::abs(value) / grid.largest();
      const double left = x + grid_left + grid_cell * column;
      if (layer == 0) svg += text_at(left + grid_cell / 2, y - 5, 11, grid.columns[column], centred);
      svg += fmt::format(R"(<path fill="{}" fill-opacity="{:.2f}" d="M{:.1f} {:.1f}h{}v{}h{}z"/>)"
                         "\n",
                         value < 0 ? theme.mark : theme.line, share, left, y, grid_cell, grid_cell, -grid_cell);
      if (share < 0.15) continue;
      svg += text_at(left + grid_cell / 2, y + 16.5, 10, grid.written(value),
                     fmt::format(R"( fill="{}" text-anchor="middle")", share > 0.6 ? theme.paper : theme.ink));
    }
  }
  return svg + theme.frame_at(x + grid_left, grid_top, width, height);
}

}  // namespace

void SvgSheet::add(const Figure& figure, std::string_view description) {
  const Theme theme(style_.dark);
  const auto draw = [&](const auto& drawing) {
    std::string svg = fmt::format("<desc>{}</desc>\n{}", escape_markup(description), drawing.svg());
    const std::string marks = note_on_marks(figure.queries, figure.keys);
    if (marks.empty()) return append(svg, drawing.width(), drawing.height());
    svg += text_at(margin, drawing.height() + 2, 10, marks, theme.muted);
    append(svg, std::max(drawing.width(), 2 * margin + length_of(marks, 10)), drawing.height() + margin);
  };
  style_.lines ? draw(LineDrawing(figure, theme)) : draw(Drawing(figure, theme));
}

void SvgSheet::add(std::span<const HeadGrid> grids) {
  for (std::size_t first = 0; first < grids.size(); first += 2) {
    std::string svg;
    double x = margin, bottom = 0;
    for (const HeadGrid& grid : grids.subspan(first, std::min<std::size_t>(2, grids.size() - first))) {
      svg += grid_at(x, grid, Theme(style_.dark));
      x += std::max(grid_left + grid_cell * grid.columns.size(), heading_length(grid.title)) + 2 * margin;
      bottom = std::max(bottom, grid_top + grid_cell * grid.layers.size());
    }
    append(svg, x - margin, bottom + margin);
  }
}

void SvgSheet::append(std::string_view svg, double width, double height) {
  body_ += fmt::format("<g transform=\"translate(0 {:.0f})\">\n{}</g>\n", height_, svg);
  width_ = std::max(width_, std::ceil(width));
  height_ += std::ceil(height);
}

std::string SvgSheet::document() const {
  const Theme theme(style_.dark);
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}" height="{1:.0f}" viewBox="0 0 {0:.0f} {1:.0f}" )"
      R"(font-family="Helvetica, Arial, sans-serif" fill="{3}">)"
      "\n<rect width=\"{0:.0f}\" height=\"{1:.0f}\" fill=\"{4}\"/>\n{2}</svg>\n",
      width_, height_, body_, theme.ink, theme.paper);
}

}  // namespace heed::inspect
