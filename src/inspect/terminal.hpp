// Figures as text.
#pragma once

#include <string>
#include <string_view>

#include "inspect/figure.hpp"
#include "inspect/ink.hpp"

namespace heed {

struct TerminalStyle {
  int width = 80;  ///< no line is wider, from `narrowest_terminal` up
  ColourDepth colours = ColourDepth::none;
  bool numbers = false;
};

inline constexpr int narrowest_terminal = 20;

/// The sentence pair above its figures.
std::string draw_sentences(std::string_view source, std::string_view target, const TerminalStyle& style);

/// One map with its labels, or several as small pictures; with numbers, every map has labels.
std::string draw_figure(const Figure& figure, const TerminalStyle& style);

}  // namespace heed
