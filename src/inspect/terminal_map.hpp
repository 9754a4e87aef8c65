// One heat map with its labels, as text.
#pragma once

#include <string>

#include "inspect/figure.hpp"
#include "inspect/ink.hpp"

namespace heed {

/// `map` with the labels and scale of `figure`, in as many blocks of columns as `width` makes necessary. Each block
/// starts with an empty line.
std::string draw_labelled_map(const Figure& figure, const Matrix& map, const Ink& ink, int width, bool numbers);

}  // namespace heed
