#include "render/svg/sheet.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include <heed/error.hpp>

#include "render/svg/figures_module.hpp"
#include "render/svg/parts.hpp"
#include "support/module.hpp"

namespace heed::inspect {

void SvgSheet::append(std::string_view svg, double width, double height) {
  body_ += fmt::format("<g transform=\"translate(0 {:.0f})\">\n{}</g>\n", height_, svg);
  width_ = std::max(width_, std::ceil(width));
  height_ += std::ceil(height);
}

std::string SvgSheet::document() const {
  const svg::Theme theme(style_.dark);
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}" height="{1:.0f}" viewBox="0 0 {0:.0f} {1:.0f}" )"
      R"(font-family="Helvetica, Arial, sans-serif" fill="{3}">)"
      "\n<rect width=\"{0:.0f}\" height=\"{1:.0f}\" fill=\"{4}\"/>\n{2}</svg>\n",
      width_, height_, body_, theme.ink, theme.paper);
}

std::string SvgSheet::file(std::string_view format) const {
  std::string svg = document();
  if (format == "svg") return svg;
  // Points, or pixels at 288 an inch, or fewer for a large figure.
  const bool png = format == "png";
  const double scale =
      png ? std::min({3.0, 32000 / std::max(width_, height_), std::sqrt(64e6 / width_ / height_)}) : 0.75;
  if (scale < 0.75) throw Error("the figure is too large for PNG; show less, or write SVG or PDF");
  const auto convert = reinterpret_cast<decltype(&heed_convert_svg_1)>(
      module_symbol("figures", "heed_convert_svg_1",
                    "PNG and PDF need librsvg, and this heed was built without; write SVG, or install librsvg2-dev and "
                    "build with -Drsvg=enabled"));
  std::string bytes;
  convert(svg, png, std::ceil(width_ * scale), std::ceil(height_ * scale), bytes);
  return bytes;
}

}  // namespace heed::inspect
