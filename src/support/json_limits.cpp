#include "support/json_limits.hpp"

#include <fmt/core.h>

#include <heed/error.hpp>

namespace heed {

void check_json_limits(std::string_view text, std::size_t most_values) {
  constexpr int depth_limit = 32;
  int depth = 0;
  std::size_t values = 0;
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\\') ++i;
    if (c == '"') quoted = !quoted;
    if (quoted) continue;
    const bool opens = c == '[' || c == '{';
    if (c == ']' || c == '}') --depth;
    if (opens && ++depth > depth_limit) {
      throw Error(fmt::format("the JSON is nested more than {} levels deep", depth_limit));
    }
    if ((opens || c == ',') && ++values > most_values) {
      throw Error(fmt::format("the JSON holds more than {} values", most_values));
    }
  }
}

}  // namespace heed
