// Figures as text.
#pragma once

#include <string>
#include <string_view>

#include "render/colours.hpp"
#include "render/figure.hpp"

namespace heed::inspect {

struct TerminalStyle {
  int width = 80;  ///< no line is wider, from `narrowest_terminal` up
  ColourDepth colours = ColourDepth::none;
  bool numbers = false;
};

inline constexpr int narrowest_terminal = 20;

/// The sentence pair above its figures.
std::string draw_sentences(std::string_view source, std::string_view target, const TerminalStyle& style);
std::string draw_text(std::string_view text, const TerminalStyle& style);

/// One map with its labels, or several as small pictures; with numbers, every map has labels.
std::string draw_figure(const Figure& figure, const TerminalStyle& style);

/// The best few heads, with bars.
std::string draw_ranking(const HeadRanking& ranking, const TerminalStyle& style);

/// The colours up to `top`, from 0 or from its negative.
std::string draw_scale(double top, bool is_signed, std::string_view unit, const TerminalStyle& style);

/// Names with their values and bars: so many of the largest in size, from the most positive down.
std::string draw_largest(std::vector<std::pair<std::string, double>> all, std::size_t most, const TerminalStyle& style);

/// In as many blocks as the width makes necessary.
std::string draw_grid(const Grid& grid, const TerminalStyle& style,
                      const std::function<std::string(std::size_t row, std::size_t column)>& cell = {});

/// `weights` with the labels and scale of `figure`, in as many blocks of columns as `width` makes necessary. Each block
/// starts with an empty line.
std::string draw_labelled_map(const Figure& figure, const HeatMap& weights, const AnsiFormatter& ansi, int width,
                              bool numbers);

}  // namespace heed::inspect
