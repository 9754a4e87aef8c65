// Guessing what a mistyped name was meant to be.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace heed {

/// "; did you mean NAME?" with the name that `typed` most resembles, or nothing if none is close.
std::string suggestion(std::string_view typed, std::span<const std::string> names);

}  // namespace heed
