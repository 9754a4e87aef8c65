// PNG and PDF, from our SVG.
#include <algorithm>
#include <cmath>

#include <heed/error.hpp>

#include "render/figures_module.hpp"
#include "render/svg.hpp"
#include "support/module.hpp"

namespace heed::inspect {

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
