// A picture of a run's history.
#pragma once

#include <span>
#include <string>

#include "train/history.hpp"

namespace heed {

/// An SVG document: the losses by step, and beside them what validation has measured.
std::string curves_svg(std::span<const LogLine> lines, const MetricName& metric);

}  // namespace heed
