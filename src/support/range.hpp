// Refusing a number that is out of range.
#pragma once

#include <fmt/core.h>

#include <string_view>

#include <heed/error.hpp>

namespace heed {

inline void require_range(std::string_view what, double value, double least, double most) {
  if (value >= least && value <= most) return;
  throw UsageError(fmt::format("{} is {:.10g}, and must be from {} to {}", what, value, least, most));
}

}  // namespace heed
