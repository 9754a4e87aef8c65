// Attention maps as heat maps and as lines.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include "render/captions.hpp"
#include "render/svg/parts.hpp"
#include "render/svg/sheet.hpp"
#include "support/markup.hpp"

namespace heed::inspect {
namespace {

using namespace svg;

constexpr int levels = 128;
constexpr int longest_label = 24;
constexpr double slant = 55;  // of the column labels, in degrees

std::string heading_of(const Figure& figure) { return figure.wording.title + ", " + figure.subtitle; }
/// One path for each level keeps a long sentence small, and cells of the lowest level are just the background.
std::string cells_of(const HeatMap& weights, float top, double x, double y, double cell, const Theme& theme) {
  std::array<std::string, 2 * levels - 1> paths;
  std::string masked;
  const auto [rows, columns] = weights.shape();
  const std::vector<float> values = weights.to_vector();
  for (Index row = 0; row < rows; ++row) {
    for (Index column = 0; column < columns; ++column) {
      Index run = 0;
      while (column + run < columns && values[row * columns + column + run] == masked_weight) ++run;
      if (run > 0) {
        masked += fmt::format("M{} {}h{}v1h{}z", column, row, run, -run);
        column += run - 1;
      } else if (const long level =
                     std::lround(std::clamp(values[row * columns + column] / top, -1.0F, 1.0F) * (levels - 1))) {
        paths[levels - 1 + level] += fmt::format("M{} {}h1v1h-1z", column, row);
      }
    }
  }
  std::string svg =
      fmt::format(R"x(<g transform="translate({:.1f} {:.1f}) scale({:.4g})" shape-rendering="crispEdges">)x"
                  R"(<rect width="{}" height="{}" fill="{}"/>)",
                  x, y, cell, columns, rows, theme.colour_of(0));
  const auto add = [&](std::string_view colour, const std::string& path) {
    if (!path.empty()) svg += fmt::format("\n<path fill=\"{}\" d=\"{}\"/>", colour, path);
  };
  for (std::size_t i = 0; i < paths.size(); ++i) add(theme.colour_of(i / (levels - 1.0) - 1), paths[i]);
  add(theme.masked, masked);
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
                              left_ + scale_length(figure_.wording.measure) + (figure_.has_masked ? 75 : 0)});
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
    std::string svg = scale_at(left_, y, figure_.top, figure_.is_signed, figure_.wording.measure, theme_);
    if (!figure_.has_masked) return svg;
    const double x = left_ + scale_length(figure_.wording.measure) + 10;
    return svg + box_at(x, y, 10, 10, theme_.masked) + text_at(x + 15, y + 9, 11, "masked", theme_.muted);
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

  std::string note() const {
    return fmt::format("{} → {}{}", figure_.wording.queries, figure_.wording.keys,
                       figure_.is_signed ? "; orange is negative" : "");
  }

  std::string lines(const Panel& panel, double x, double y) const {
    const auto middle = [&](Index token) { return y + pitch * (token + 0.5); };
    const auto within = [](Index token, TokenRange range) { return token >= range.first && token < range.second; };
    const auto [rows, columns] = figure_.marked.value_or(std::pair<TokenRange, TokenRange>());
    const std::string marked = fmt::format(R"( fill="{}")", theme_.mark);
    std::string svg;
    for (Index i = 0; const float weight : panel.weights.to_vector()) {
      const Index query = i / std::ssize(keys_), key = i++ % std::ssize(keys_);
      const float share = std::abs(weight) / figure_.top;
      if (weight == masked_weight || share < 0.02) continue;
      svg += fmt::format(
          R"(<path stroke="{}" stroke-opacity="{:.2f}" stroke-width="{:.1f}" d="M{:.1f} {:.1f}L{:.1f} {:.1f}"/>)"
          "\n",
          within(query, rows) || weight < 0 ? theme_.mark : theme_.line, share, 1 + 2 * share, x, middle(query),
          x + span, middle(key));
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

}  // namespace heed::inspect
