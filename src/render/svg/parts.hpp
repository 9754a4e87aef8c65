// What all SVG figures are drawn with.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "render/colours.hpp"

namespace heed::inspect::svg {

inline constexpr double margin = 14;

struct Theme {
  explicit Theme(bool is_dark) : dark(is_dark) {}

  std::string colour_of(double level) const { return hex_of(scale_colour(level, dark)); }
  /// The attribute for text that lies on that colour.
  std::string ink_on(double level) const;
  std::string frame_at(double x, double y, double width, double height, bool marks = false) const;

  bool dark;
  std::string_view paper = dark ? "#101218" : "#ffffff", ink = dark ? "#e6e9ee" : "#1b1f27";
  std::string_view rule = dark ? "#4a5160" : "#b9bec7", line = dark ? "#8fdcc0" : "#1f5f94";
  std::string_view mark = dark ? "#ff9d66" : "#c8431b", masked = dark ? "#3b3b3b" : "#d4d4d4";
  std::string_view muted = dark ? R"( fill="#9aa3b2")" : R"( fill="#5b6270")";
};

/// An estimate for Helvetica and its kin that errs on the wide side, since the viewer's font is not known.
double length_of(std::string_view text, double font);
double longest_of(const std::vector<std::string>& captions, double font);
/// Bold type is wider, and a font that stands in for Helvetica wider still.
inline double heading_length(std::string_view text) { return 1.2 * length_of(text, 14); }

/// `turn` is in degrees, anticlockwise.
std::string text_at(double x, double y, double font, std::string_view text, std::string_view attributes = {},
                    double turn = 0);
std::string heading_at(double x, std::string_view text);
std::string box_at(double x, double y, double width, double height, std::string_view colour);

/// A colour bar up to `top`, from 0 or from its negative, with the unit beside it.
std::string scale_at(double x, double y, double top, bool is_signed, std::string_view unit, const Theme& theme);
double scale_length(std::string_view unit);

}  // namespace heed::inspect::svg
