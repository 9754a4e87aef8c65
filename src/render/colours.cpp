#include "render/colours.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "render/captions.hpp"

namespace heed::inspect {
namespace {

int srgb_byte(double linear) {
  const double encoded = linear <= 0.0031308 ? 12.92 * linear : 1.055 * std::pow(linear, 1 / 2.4) - 0.055;
  return static_cast<int>(std::lround(255 * std::clamp(encoded, 0.0, 1.0)));
}

/// From Björn Ottosson's Oklab space, in which equal distances look equal.
Rgb from_oklab(double lightness, double a, double b) {
  const double l = std::pow(lightness + 0.3963377774 * a + 0.2158037573 * b, 3);
  const double m = std::pow(lightness - 0.1055613458 * a - 0.0638541728 * b, 3);
  const double s = std::pow(lightness - 0.0894841775 * a - 1.2914855480 * b, 3);
  return {srgb_byte(4.0767416621 * l - 3.3077115913 * m + 0.2309699292 * s),
          srgb_byte(-1.2684380046 * l + 2.6097574011 * m - 0.3413193965 * s),
          srgb_byte(-0.0041960863 * l - 0.7034186147 * m + 1.7076147010 * s)};
}

std::string_view shade_of(double level) {
  constexpr std::array<std::string_view, 5> shades{"·", "░", "▒", "▓", "█"};
  return shades[std::lround(std::clamp(level, 0.0, 1.0) * (shades.size() - 1))];
}

}  // namespace

Rgb scale_colour(double level, bool on_dark) {
  const double size = std::min(std::abs(level), 1.0), along = on_dark ? size : 1 - size;
  if (level < 0)
    return from_oklab(on_dark ? std::lerp(0.22, 0.78, size) : std::lerp(0.98, 0.55, size), 0.13 * size, 0.11 * size);
  const double hue = std::lerp(285, 115, along) * std::numbers::pi / 180;
  // The ends are nearly grey, so that either can be the background; the middle is as vivid as sRGB allows.
  const double chroma = std::lerp(0.04, 0.012, along) + 0.078 * std::sqrt(std::sin(std::numbers::pi * along));
  return from_oklab(std::lerp(0.22, 0.98, along), chroma * std::cos(hue), chroma * std::sin(hue));
}

int scale_colour_index(double level) {
  // Picked for even steps of lightness: the nearest colour of the cube would go up and down.
  constexpr std::array ramp{215, 209, 202, 166, 130, 88, 52, 234, 233, 235, 238, 24, 30, 37, 79, 121, 230};
  return ramp[8 + std::lround(std::clamp(level, -1.0, 1.0) * 8)];
}

std::string hex_of(const Rgb& colour) {
  return fmt::format("#{:02x}{:02x}{:02x}", colour.red, colour.green, colour.blue);
}

ColourDepth colour_depth_of(std::string_view term, std::string_view colorterm) {
  if (term == "dumb") return ColourDepth::none;
  if (colorterm == "truecolor" || colorterm == "24bit" || term.ends_with("-direct")) return ColourDepth::full;
  for (const std::string_view sign : {"256", "kitty", "alacritty", "ghostty", "foot"}) {
    if (term.find(sign) != std::string_view::npos) return ColourDepth::indexed;
  }
  return ColourDepth::none;
}

std::string AnsiFormatter::cell(double level, int width) const {
  if (std::isinf(level)) return std::string(reset()) + repeated(" ", width);
  if (has_colour()) return colour(level, true) + repeated(" ", width);
  // One dot a cell guides the eye along a row; more would read as a shade.
  if (shade_of(level) == shade_of(0)) return std::string(shade_of(0)) + repeated(" ", width - 1);
  return repeated(shade_of(level), width);
}

std::string AnsiFormatter::written(double level, std::string_view text) const {
  if (!has_colour()) return std::string(text);
  return colour(level, true) + colour(level < 0.57 && level > -0.7 ? 1 : 0, false) + std::string(text);
}

std::string AnsiFormatter::halves(double upper, double lower) const {
  if (std::isinf(upper)) return std::string(reset()) + (std::isinf(lower) ? " " : colour(lower, false) + "▄");
  return (std::isinf(lower) ? std::string(reset()) : colour(lower, true)) + colour(upper, false) + "▀";
}

std::string AnsiFormatter::styled(std::string_view code, std::string_view text) const {
  return has_colour() ? fmt::format("\x1b[{}m{}{}", code, text, reset()) : std::string(text);
}

std::string AnsiFormatter::colour(double level, bool background) const {
  const int target = background ? 48 : 38;
  if (depth_ == ColourDepth::indexed) return fmt::format("\x1b[{};5;{}m", target, scale_colour_index(level));
  const Rgb rgb = scale_colour(level);
  return fmt::format("\x1b[{};2;{};{};{}m", target, rgb.red, rgb.green, rgb.blue);
}

}  // namespace heed::inspect
