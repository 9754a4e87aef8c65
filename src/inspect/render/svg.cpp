#include "inspect/render/svg.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "inspect/render/captions.hpp"
#include "inspect/render/colours.hpp"
#include "support/markup.hpp"
#include "support/printable.hpp"

namespace heed::inspect {
namespace {

constexpr double margin = 14;
constexpr int levels = 128;
constexpr int longest_label = 24;
constexpr double slant = 55;  // of the column labels, in degrees
constexpr std::string_view muted = R"( fill="#5b6270")";

std::string colour_of(int level) { return hex_of(scale_colour(1 - level / (levels - 1.0))); }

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

std::string frame_at(double x, double y, double width, double height) {
  constexpr std::string_view stroke = R"(fill="none" stroke="#b9bec7" stroke-width="0.6")";
  return fmt::format("<path {} d=\"M{:.1f} {:.1f}h{:.1f}v{:.1f}h{:.1f}z\"/>\n", stroke, x, y, width, height, -width);
}

/// One path for each level keeps a long sentence small, and cells of the lowest level are just the background.
std::string cells_of(const HeatMap& weights, float top, double x, double y, double cell) {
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
                  x, y, cell, columns, rows, colour_of(0));
  for (int level = 1; level < levels; ++level) {
    if (!paths[level].empty()) svg += fmt::format("\n<path fill=\"{}\" d=\"{}\"/>", colour_of(level), paths[level]);
  }
  return svg + "</g>\n" + frame_at(x, y, cell * columns, cell * rows);
}

/// The drawing of one figure, from the origin: a title, a grid of panels with labels on its top and left, a legend.
class Drawing {
 public:
  explicit Drawing(const Figure& figure)
      : figure_(figure),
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
    return margin + std::max({right() + overhang, margin + length_of(title(), 14), axis_centre() + axis_length() / 2,
                              left_ + bar_length + 12 + length_of(figure_.wording.measure, 11)});
  }
  double height() const { return bottom() + 40 + margin; }

  std::string svg() const {
    const std::string centred = fmt::format(R"({} text-anchor="middle")", muted);
    std::string svg = text_at(margin, margin + 12, 14, title(), R"( font-weight="bold")");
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

  std::string title() const { return figure_.wording.title + ", " + figure_.subtitle; }
  double right() const { return left_ + across_ * figure_.rows.front().size() - gap; }
  double bottom() const { return top_ + down_ * figure_.rows.size() - gap; }
  double axis_length() const { return length_of(figure_.wording.keys, 12); }
  double axis_centre() const { return std::max((left_ + right()) / 2, margin + 22 + axis_length() / 2); }

  std::string panel(std::size_t row, std::size_t column) const {
    const Panel& panel = figure_.rows[row][column];
    const double x = left_ + across_ * column;
    const double y = top_ + down_ * row;
    std::string svg = cells_of(panel.weights, figure_.top, x, y, cell_);
    if (!figure_.is_single()) svg += text_at(x, y + cell_ * queries_.size() + 13, 11, panel.name, muted);
    for (std::size_t i = 0; labelled_ && column == 0 && i < queries_.size(); ++i) {
      const std::string attributes =
          fmt::format(R"({} text-anchor="end")", is_special(figure_.queries[i]) ? muted : "");
      svg += text_at(x - 6, y + cell_ * (i + 0.5) + font_ * 0.35, font_, queries_[i], attributes);
    }
    for (std::size_t i = 0; labelled_ && row == 0 && i < keys_.size(); ++i) {
      svg += text_at(x + cell_ * (i + 0.5) + font_ * 0.2, y - 5, font_, keys_[i],
                     is_special(figure_.keys[i]) ? muted : "", slant);
    }
    return svg;
  }

  std::string legend() const {
    const double y = bottom() + 14;
    std::string svg = R"(<g shape-rendering="crispEdges">)";
    for (int level = 0; level < levels; level += 2) {
      svg += fmt::format(R"(<path fill="{}" d="M{:.1f} {:.1f}h2v10h-2z"/>)", colour_of(level), left_ + level, y);
    }
    svg += "</g>\n" + frame_at(left_, y, bar_length, 10);
    for (const double share : {0.0, 0.5, 1.0}) {
      svg += text_at(left_ + bar_length * share, y + 23, 10, fmt::format("{:.2g}", figure_.top * share),
                     fmt::format(R"({} text-anchor="middle")", muted));
    }
    return svg + text_at(left_ + bar_length + 10, y + 9, 11, figure_.wording.measure, muted);
  }

  const Figure& figure_;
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

}  // namespace

void SvgSheet::add(const Figure& figure, std::string_view description) {
  const Drawing drawing(figure);
  body_ += fmt::format("<g transform=\"translate(0 {:.0f})\">\n<desc>{}</desc>\n{}</g>\n", height_,
                       escape_markup(description), drawing.svg());
  width_ = std::max(width_, std::ceil(drawing.width()));
  height_ += std::ceil(drawing.height());
}

std::string SvgSheet::document() const {
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}" height="{1:.0f}" viewBox="0 0 {0:.0f} {1:.0f}" )"
      R"(font-family="Helvetica, Arial, sans-serif" fill="#1b1f27">)"
      "\n<rect width=\"{0:.0f}\" height=\"{1:.0f}\" fill=\"#ffffff\"/>\n{2}</svg>\n",
      width_, height_, body_);
}

}  // namespace heed::inspect
