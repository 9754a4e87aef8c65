// The colour scale of every view: navy through blue and green to pale yellow, in even steps of lightness.
#pragma once

#include <string>
#include <string_view>

namespace heed::inspect {

struct Rgb {
  int red = 0;
  int green = 0;
  int blue = 0;
};

/// Of a level from -1 to 1. It is near the background's at 0, and turns orange below that.
Rgb scale_colour(double level, bool on_dark = true);

/// The entry of xterm's 256 colours that stands in for `scale_colour`.
int scale_colour_index(double level);

/// As `#rrggbb`.
std::string hex_of(const Rgb& colour);

enum class ColourDepth { none, indexed, full };

/// What a terminal with these values of `TERM` and `COLORTERM` can show.
ColourDepth colour_depth_of(std::string_view term, std::string_view colorterm);

/// Cells and text in ANSI escape codes. Levels run from -1 to 1, and a masked cell's is -infinity. Without colour,
/// nothing that it returns holds an escape code.
class AnsiFormatter {
 public:
  explicit AnsiFormatter(ColourDepth depth) : depth_(depth) {}

  bool has_colour() const { return depth_ != ColourDepth::none; }

  /// A cell of `width` columns, in colour or else in shaded characters.
  std::string cell(double level, int width) const;
  /// `text` on the level's colour.
  std::string written(double level, std::string_view text) const;
  /// One character for two cells, one above the other. It needs colour.
  std::string halves(double upper, double lower) const;
  /// Ends a run of cells.
  std::string_view reset() const { return has_colour() ? "\x1b[0m" : ""; }

  std::string bold(std::string_view text) const { return styled("1", text); }
  std::string faint(std::string_view text) const { return styled("2", text); }

 private:
  std::string styled(std::string_view code, std::string_view text) const;
  std::string colour(double level, bool background) const;

  ColourDepth depth_;
};

}  // namespace heed::inspect
