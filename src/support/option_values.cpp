#include "support/option_values.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <sstream>

#include <heed/error.hpp>

#include "support/printable.hpp"
#include "support/suggest.hpp"

namespace heed {

std::vector<std::string> choices_in(std::string_view choices) {
  std::vector<std::string> words;
  std::istringstream stream{std::string(choices)};
  for (std::string word; std::getline(stream, word, '|');) words.push_back(word);
  return words;
}

void refuse_value(std::string_view name, std::string_view wanted, std::string_view text, std::string_view hint) {
  throw UsageError(
      fmt::format("--{} takes {}, not '{}'{}", name, wanted, truncate_to_width(printable(text), 60), hint));
}

void check_choice(std::string_view name, std::string_view text, std::string_view choices) {
  const std::vector<std::string> words = choices_in(choices);
  if (std::ranges::find(words, text) != words.end()) return;
  refuse_value(name, fmt::format("one of {}", choices), text, suggestion(text, words));
}

std::int64_t checked_integer(std::string_view name, std::string_view text, double least, double most) {
  const auto number = whole_number<std::int64_t>(text);
  if (number && static_cast<double>(*number) >= least && static_cast<double>(*number) <= most) return *number;
  refuse_value(name, fmt::format("a whole number from {} to {}", least, most), text);
}

double checked_number(std::string_view name, std::string_view text, double least, double most) {
  const std::string digits(text);
  char* end = nullptr;
  errno = 0;
  const double number = std::strtod(digits.c_str(), &end);
  const bool is_all_read = !digits.empty() && end == std::to_address(digits.end()) && errno == 0;
  if (is_all_read && number >= least && number <= most) return number;
  refuse_value(name, fmt::format("a number from {} to {}", least, most), text);
}

}  // namespace heed
