// What heed-figures.so offers. It links librsvg and cairo.
#pragma once

#include <string>
#include <string_view>

/// Appends `svg` to `bytes` as a PNG of this size in pixels, or as a PDF of this size in points. Throws Error.
extern "C" void heed_convert_svg_1(std::string_view svg, bool png, double width, double height, std::string& bytes);
