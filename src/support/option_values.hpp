// Checking the value of an option, whether it follows a flag or stands in a settings file.
#pragma once

#include <charconv>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace heed {

/// Empty unless all of `text` is a decimal number that a `T` can hold.
template <class T>
std::optional<T> whole_number(std::string_view text) {
  T number = 0;
  const auto [end, fault] = std::from_chars(text.data(), std::to_address(text.end()), number);
  return fault == std::errc{} && end == std::to_address(text.end()) ? std::optional(number) : std::nullopt;
}

/// The words of "pre|post".
std::vector<std::string> choices_in(std::string_view choices);

// These throw UsageError, as in "--NAME takes WANTED, not 'TEXT'". Bounds are inclusive.

[[noreturn]] void refuse_value(std::string_view name, std::string_view wanted, std::string_view text,
                               std::string_view hint = "");

/// `choices` are parted by bars.
void check_choice(std::string_view name, std::string_view text, std::string_view choices);
std::int64_t checked_integer(std::string_view name, std::string_view text, double least, double most);
double checked_number(std::string_view name, std::string_view text, double least, double most);

}  // namespace heed
