// Reading a whole number from text.
#pragma once

#include <charconv>
#include <memory>
#include <optional>
#include <string_view>

namespace heed {

/// Empty unless all of `text` is a decimal number that a `T` can hold.
template <class T>
std::optional<T> whole_number(std::string_view text) {
  T number = 0;
  const auto [end, fault] = std::from_chars(text.data(), std::to_address(text.end()), number);
  return fault == std::errc{} && end == std::to_address(text.end()) ? std::optional(number) : std::nullopt;
}

}  // namespace heed
