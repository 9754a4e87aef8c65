#include "inspect/palette.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

namespace heed {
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

}  // namespace

Rgb scale_colour(double position) {
  const double along = std::clamp(position, 0.0, 1.0);
  const double hue = std::lerp(285, 115, along) * std::numbers::pi / 180;
  // The ends are nearly grey, so that either can be the background; the middle is as vivid as sRGB allows.
  const double chroma = std::lerp(0.04, 0.012, along) + 0.078 * std::sqrt(std::sin(std::numbers::pi * along));
  return from_oklab(std::lerp(0.22, 0.98, along), chroma * std::cos(hue), chroma * std::sin(hue));
}

int scale_colour_index(double position) {
  // Picked for even steps of lightness: the nearest colour of the cube would go up and down.
  constexpr std::array ramp{233, 235, 238, 24, 30, 37, 79, 121, 230};
  return ramp[std::lround(std::clamp(position, 0.0, 1.0) * (ramp.size() - 1))];
}

std::string hex_of(const Rgb& colour) {
  return fmt::format("#{:02x}{:02x}{:02x}", colour.red, colour.green, colour.blue);
}

}  // namespace heed
