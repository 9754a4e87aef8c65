// The colour scale of every view: navy through blue and green to pale yellow, in even steps of lightness.
#pragma once

#include <string>

namespace heed {

struct Rgb {
  int red = 0;
  int green = 0;
  int blue = 0;
};

/// The darkest colour at 0 and the lightest at 1. On paper the scale runs the other way, so that ink means weight.
Rgb scale_colour(double position);

/// The entry of xterm's 256 colours that stands in for `scale_colour`.
int scale_colour_index(double position);

/// As `#rrggbb`.
std::string hex_of(const Rgb& colour);

}  // namespace heed
