#include "inspect/ink.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "inspect/palette.hpp"

namespace heed {
namespace {

std::string_view shade_of(double level) {
  constexpr std::array<std::string_view, 5> shades{"·", "░", "▒", "▓", "█"};
  return shades[std::lround(std::clamp(level, 0.0, 1.0) * (shades.size() - 1))];
}

}  // namespace

ColourDepth colour_depth_of(std::string_view term, std::string_view colorterm) {
  if (term == "dumb") return ColourDepth::none;
  if (colorterm == "truecolor" || colorterm == "24bit" || term.ends_with("-direct")) return ColourDepth::full;
  for (const std::string_view sign : {"256", "kitty", "alacritty", "ghostty", "foot"}) {
    if (term.find(sign) != std::string_view::npos) return ColourDepth::indexed;
  }
  return ColourDepth::none;
}

std::string Ink::cell(double level, int width) const {
  if (has_colour()) return colour(level, true) + repeated(" ", width);
  // One dot a cell guides the eye along a row; more would read as a shade.
  if (shade_of(level) == shade_of(0)) return std::string(shade_of(0)) + repeated(" ", width - 1);
  return repeated(shade_of(level), width);
}

std::string Ink::written(double level, std::string_view text) const {
  if (!has_colour()) return std::string(text);
  return colour(level, true) + colour(level < 0.57 ? 1 : 0, false) + std::string(text);
}

std::string Ink::halves(double upper, std::optional<double> lower) const {
  return colour(upper, false) + (lower ? colour(*lower, true) : "") + "▀";
}

std::string Ink::styled(std::string_view code, std::string_view text) const {
  return has_colour() ? fmt::format("\x1b[{}m{}{}", code, text, reset()) : std::string(text);
}

std::string Ink::colour(double level, bool background) const {
  const int target = background ? 48 : 38;
  if (depth_ == ColourDepth::indexed) return fmt::format("\x1b[{};5;{}m", target, scale_colour_index(level));
  const Rgb rgb = scale_colour(level);
  return fmt::format("\x1b[{};2;{};{};{}m", target, rgb.red, rgb.green, rgb.blue);
}

std::string repeated(std::string_view text, int times) {
  std::string run;
  for (int i = 0; i < times; ++i) run += text;
  return run;
}

}  // namespace heed
