#include "render/terminal.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "render/captions.hpp"
#include "support/printable.hpp"

namespace heed::inspect {
namespace {

int width_of(const TerminalStyle& style) { return std::max(style.width, narrowest_terminal); }

/// `text` after a name, with further lines hanging under it.
std::string entry(std::string_view name, std::string_view text, const TerminalStyle& style) {
  constexpr int indent = 9;
  std::string lines;
  for (const std::string& line : wrapped(text, width_of(style) - indent)) {
    lines +=
        lines.empty() ? AnsiFormatter(style.colours).faint(fmt::format("{:{}}", name, indent)) : repeated(" ", indent);
    lines += line + "\n";
  }
  return lines;
}

std::string heading(std::string_view text, const TerminalStyle& style) {
  std::string lines;
  for (const std::string& line : wrapped(text, width_of(style)))
    lines += AnsiFormatter(style.colours).bold(line) + "\n";
  return lines;
}

/// Shaded characters cannot show a sign.
bool shows_numbers(const Figure& figure, const TerminalStyle& style) {
  return style.numbers || (figure.is_signed && style.colours == ColourDepth::none);
}

std::string legend(const Figure& figure, const TerminalStyle& style) {
  const std::string blank = figure.has_masked ? "; blank is masked" : "";
  if (shows_numbers(figure, style) && style.colours == ColourDepth::none)
    return entry("legend", figure.wording.measure + ", in percent" + blank, style);
  return draw_scale(figure.top, figure.is_signed,
                    figure.wording.measure + (style.numbers ? "; numbers in percent" : "") + blank, style);
}

/// An attention sink looks like a fault to those who have not met one.
std::string note_on_sinks(const Figure& figure, const TerminalStyle& style) {
  if (!figure.is_single() || figure.is_signed) return "";
  const HeatMap weights = maximum(figure.rows.front().front().weights, 0.0F);
  if (figure.rests_on_first) {
    const double first = mean(slice<Query>(weights.at<Key>(0), 1, weights.size<Query>())).item();
    constexpr auto note = "{:.0f}% lies on the first token, an attention sink; --hide-special leaves it out";
    return first >= 0.5 ? entry("note", fmt::format(note, first * 100), style) : "";
  }
  const auto special = 1 - word_mask<Key>(figure.keys);
  const double share = mean(sum<Key>(weights * special)).item();
  if (share < std::max(0.4, 1.5 * mean(special).item())) return "";
  return entry(
      "note",
      fmt::format("{:.0f}% lies on special tokens, an attention sink; --hide-special leaves them out", share * 100),
      style);
}

/// The largest value of each square of `side` by `side` cells, so that a thin line survives in a small picture.
HeatMap max_pooled(const HeatMap& weights, Index side) {
  const auto [rows, columns] = weights.shape();
  HeatMap padded(Query((rows + side - 1) / side * side), Key((columns + side - 1) / side * side));
  padded.fill(masked_weight);
  slice<Key>(slice<Query>(padded, 0, rows), 0, columns).assign(weights);
  return reduce<"(query dy) (key dx) -> query key", Max>(padded, Axis<"dy">(side), Axis<"dx">(side));
}

/// Small pictures side by side. In colour a character holds two rows of cells, which makes the cells square.
class Overview {
 public:
  Overview(const Figure& figure, const TerminalStyle& style) : figure_(figure), ansi_(style.colours) {
    const int width = width_of(style);
    const int keys = static_cast<int>(figure.keys.size());
    const int panels = static_cast<int>(figure.rows.front().size());
    // Halve the number of panels a line until each has room for a cell a key, or for a fair picture.
    per_line_ = panels;
    const auto room = [&] { return (width + gap) / per_line_ - gap; };
    while (per_line_ > 1 && room() < std::clamp(keys, narrowest, 16)) per_line_ = (per_line_ + 1) / 2;
    side_ = (keys + room() - 1) / room();
    zoom_ = std::clamp(std::min(room(), 24) / keys, 1, 4);
    pitch_ = std::max((keys + side_ - 1) / side_ * zoom_, narrowest) + gap;
  }

  /// How many rows and columns of a map share one cell.
  int side() const { return side_; }

  std::string draw() const {
    std::string text;
    for (const std::vector<Panel>& row : figure_.rows) {
      for (std::size_t first = 0; first < row.size(); first += per_line_) {
        text += "\n" + draw_line(std::span(row).subspan(first, std::min<std::size_t>(per_line_, row.size() - first)));
      }
    }
    return text;
  }

 private:
  static constexpr int gap = 2;
  static constexpr int narrowest = 7;

  std::string draw_line(std::span<const Panel> panels) const {
    std::vector<std::string> lines;
    for (const Panel& panel : panels) {
      const HeatMap pooled = max_pooled(panel.weights, side_);
      const auto cells = pooled.xt();
      const int width = static_cast<int>(pooled.size<Key>()) * zoom_;
      const bool is_last = &panel == &panels.back();
      // In half lines. A shaded character cannot be halved, so without colour a row takes whole lines.
      const std::size_t row_height = ansi_.has_colour() ? zoom_ : zoom_ + zoom_ % 2;
      const std::size_t height = pooled.size<Query>() * row_height;
      lines.resize(1 + (height + 1) / 2);
      lines[0] += panel.short_name + repeated(" ", is_last ? 0 : pitch_ - display_width(panel.short_name));
      for (std::size_t y = 0; y < height; y += 2) {
        std::string& line = lines[1 + y / 2];
        for (int x = 0; x < width; ++x) {
          const auto level = [&](std::size_t down) { return cells(down / row_height, x / zoom_) / figure_.top; };
          line += ansi_.has_colour() ? ansi_.halves(level(y), y + 1 < height ? level(y + 1) : masked_weight)
                                     : ansi_.cell(level(y), 1);
        }
        line.append(ansi_.reset()).append(repeated(" ", is_last ? 0 : pitch_ - width));
      }
    }
    std::string text;
    for (const std::string& line : lines) text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
    return text;
  }

  const Figure& figure_;
  AnsiFormatter ansi_;
  int per_line_ = 1;
  int side_ = 1;
  int zoom_ = 1;
  int pitch_ = 1;
};

std::string labelled_maps(const Figure& figure, const TerminalStyle& style) {
  std::string text;
  for (const std::vector<Panel>& row : figure.rows) {
    for (const Panel& panel : row) {
      if (!figure.is_single()) text += "\n" + heading(panel.name, style);
      text += draw_labelled_map(figure, panel.weights, AnsiFormatter(style.colours), width_of(style),
                                shows_numbers(figure, style));
    }
  }
  return text;
}

}  // namespace

std::string draw_sentences(std::string_view source, std::string_view target, const TerminalStyle& style) {
  return entry("source", source, style) + entry("target", target, style);
}

std::string draw_text(std::string_view text, const TerminalStyle& style) { return entry("text", text, style); }

std::string draw_scale(double top, bool is_signed, std::string_view unit, const TerminalStyle& style) {
  const AnsiFormatter ansi(style.colours);
  const std::string low = is_signed ? fmt::format("{:.2g}", -top) : "0", high = fmt::format("{:.2g}", top);
  const int ends = 11 + static_cast<int>(low.size() + high.size()), steps = std::clamp(width_of(style) - ends, 0, 20);
  std::string bar;
  for (int step = 0; step < steps; ++step)
    bar += ansi.cell(std::lerp(is_signed ? -1 : 0, 1, step / std::max(steps - 1.0, 1.0)), 1);
  const std::string scale = fmt::format("{}{} {}{} {}", ansi.faint("legend   "), low, bar, ansi.reset(), high);
  if (steps + ends + 2 + display_width(unit) <= width_of(style)) return fmt::format("{}  {}\n", scale, unit);
  return scale + "\n" + entry("", unit, style);
}

std::string draw_largest(std::vector<std::pair<std::string, double>> all, std::size_t most,
                         const TerminalStyle& style) {
  const auto size = [](const auto& entry) { return std::abs(entry.second); };
  std::ranges::stable_sort(all, std::greater(), size);
  all.resize(std::min(all.size(), most));
  int names = 12;
  for (const auto& entry : all) names = std::max(names, display_width(entry.first));
  const double largest = all.empty() ? 0 : size(all.front());
  std::ranges::stable_sort(all, std::greater(), [](const auto& entry) { return entry.second; });
  std::string text;
  for (const auto& [name, value] : all) {
    const std::string bar = bar_of(std::abs(value) / largest, std::clamp(style.width - names - 12, 0, 30));
    const std::string number = largest > 0 && largest < 0.005 ? fmt::format("{:+8.1e}", value)
                                                              : fmt::format("{:+8.{}f}", value, largest < 0.5 ? 3 : 2);
    text += fmt::format("  {}{}{}{}\n", padded(name, names), number, bar.empty() ? "" : " ", bar);
  }
  return text;
}

std::string draw_ranking(const HeadRanking& ranking, const TerminalStyle& style) {
  std::string text =
      heading(fmt::format("Heads by their weight from \"{}\" to \"{}\"", ranking.from, ranking.to), style);
  for (const auto& [id, weight] : ranking.heads | std::views::take(5)) {
    const std::string bar = bar_of(weight, std::clamp(width_of(style) - 22, 0, 40));
    text += fmt::format("  {:13} {:.2f}{}{}\n", name_of(id), weight, bar.empty() ? "" : " ", bar);
  }
  return text;
}

std::string draw_grid(const Grid& grid, const TerminalStyle& style,
                      const std::function<std::string(std::size_t, std::size_t)>& cell) {
  const AnsiFormatter ansi(style.colours);
  const int margin = std::min(std::max(6, widest_of(grid.rows) + 1), width_of(style) / 2);
  const std::size_t width = cell ? 3 : 5, fitting = (width_of(style) - margin) / width;
  std::string text = "\n" + heading(grid.title + (grid.unit.empty() ? "" : " (" + grid.unit + ")"), style);
  for (std::size_t first = 0; first < grid.columns.size(); first += fitting) {
    const std::size_t last = std::min(first + fitting, grid.columns.size());
    std::string names = padded(grid.column_name, margin);
    for (std::size_t column = first; column < last; ++column)
      names += fmt::format("{:>{}}", grid.columns[column], width);
    text += ansi.faint(names) + "\n";
    for (std::size_t row = 0; row < grid.rows.size(); ++row) {
      text +=
          ansi.faint(padded(truncate_to_width((grid.row_name == "layer" ? "L" : "") + grid.rows[row], margin), margin));
      for (std::size_t column = first; column < last; ++column) {
        const double value = grid.values[row][column];
        const std::string shown = cell ? cell(row, column) : grid.written(value);
        text += ansi.written(value / grid.largest(), fmt::format("{:>{}}", shown.empty() ? "·" : shown, width));
      }
      text.append(ansi.reset()).append("\n");
    }
  }
  return text;
}

std::string draw_figure(const Figure& figure, const TerminalStyle& style) {
  std::string text = heading(figure.wording.title + ", " + figure.subtitle, style);
  if (figure.queries.empty() || figure.keys.empty()) return text + entry("empty", "every token is hidden", style);
  text += entry("rows", figure.wording.queries, style) + entry("columns", figure.wording.keys, style);
  text += legend(figure, style) + note_on_sinks(figure, style);
  if (figure.is_single() || style.numbers) {
    const std::string marks = note_on_marks(figure.queries, figure.keys);
    return text + (marks.empty() ? "" : entry("labels", marks, style)) + labelled_maps(figure, style);
  }
  const Overview overview(figure, style);
  text += entry("names", "L is the layer, H the head", style);
  if (overview.side() > 1)
    text += entry("cells", fmt::format("the largest of {0} × {0} values", overview.side()), style);
  return text + overview.draw();
}

}  // namespace heed::inspect
