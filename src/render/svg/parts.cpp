#include "render/svg/parts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "support/markup.hpp"
#include "support/printable.hpp"

namespace heed::inspect::svg {
namespace {

constexpr int bar_length = 128;

}  // namespace

std::string Theme::ink_on(double level) const {
  return fmt::format(R"( fill="{}")", level > 0.5 || level < -0.7 ? paper : ink);
}

std::string Theme::frame_at(double x, double y, double width, double height, bool marks) const {
  return fmt::format(R"(<path fill="none" stroke="{}" stroke-width="{}" d="M{:.1f} {:.1f}h{:.1f}v{:.1f}h{:.1f}z"/>)"
                     "\n",
                     marks ? mark : rule, marks ? 2 : 0.6, x, y, width, height, -width);
}

double length_of(std::string_view text, double font) {
  double ems = 0;
  for (const std::string_view grapheme : graphemes(text)) {
    const auto is_among = [&](std::string_view some) { return some.find(grapheme) != std::string_view::npos; };
    const bool is_broad = is_among("mwMW@%") || (grapheme.front() >= 'A' && grapheme.front() <= 'Z');
    ems += is_among("fijlrt.,:;!' ") ? 0.34 : is_broad ? 0.88 : 0.6 * display_width(grapheme);
  }
  return ems * font;
}

double longest_of(const std::vector<std::string>& captions, double font) {
  double longest = 0;
  for (const std::string& caption : captions) longest = std::max(longest, length_of(caption, font));
  return longest;
}

std::string text_at(double x, double y, double font, std::string_view text, std::string_view attributes, double turn) {
  const std::string position = turn == 0
                                   ? fmt::format(R"(x="{:.1f}" y="{:.1f}")", x, y)
                                   : fmt::format(R"x(transform="translate({:.1f} {:.1f}) rotate({})")x", x, y, -turn);
  return fmt::format("<text {} font-size=\"{}\"{}>{}</text>\n", position, font, attributes, escape_markup(text));
}

std::string heading_at(double x, std::string_view text) {
  return text_at(x, margin + 12, 14, text, R"( font-weight="bold")");
}

std::string box_at(double x, double y, double width, double height, std::string_view colour) {
  return fmt::format(R"(<path fill="{}" d="M{:.1f} {:.1f}h{:g}v{:g}h{:g}z"/>)", colour, x, y, width, height, -width);
}

std::string scale_at(double x, double y, double top, bool is_signed, std::string_view unit, const Theme& theme) {
  const auto level_at = [&](double share) { return is_signed ? 2 * share - 1 : share; };
  std::string svg = R"(<g shape-rendering="crispEdges">)";
  for (int at = 0; at < bar_length; at += 2)
    svg += box_at(x + at, y, 2, 10, theme.colour_of(level_at(at / (bar_length - 1.0))));
  svg += "</g>\n" + theme.frame_at(x, y, bar_length, 10);
  for (const double share : {0.0, 0.5, 1.0}) {
    svg += text_at(x + bar_length * share, y + 23, 10, fmt::format("{:.{}g}", top * level_at(share), top < 100 ? 2 : 4),
                   fmt::format(R"({} text-anchor="middle")", theme.muted));
  }
  return svg + text_at(x + bar_length + 10, y + 9, 11, unit, theme.muted);
}

double scale_length(std::string_view unit) { return bar_length + 12 + length_of(unit, 11); }

}  // namespace heed::inspect::svg
