// A parsed JSON value takes up to 30 times the memory of its text, so files are measured before they are parsed.
#pragma once

#include <cstddef>
#include <string_view>

namespace heed {

/// Throws Error if lists and objects are nested more than 32 deep, or hold more than `most_values` values in all.
void check_json_limits(std::string_view text, std::size_t most_values = 1'000'000);

}  // namespace heed
