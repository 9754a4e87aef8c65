// Small pieces of JSON, for output that is too large to build as a tree.
#pragma once

#include <string>
#include <string_view>

namespace heed {

/// A JSON string with no character in it that would disturb a terminal.
std::string json_string(std::string_view text);

/// A JSON array of `write(item)` for each item.
template <class Items, class Write>
std::string json_array(const Items& items, const Write& write) {
  std::string array = "[";
  for (const auto& item : items) array.append(array.size() > 1 ? "," : "").append(write(item));
  return array + "]";
}

}  // namespace heed
