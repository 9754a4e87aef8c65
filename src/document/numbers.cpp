#include "document/numbers.hpp"

#include <algorithm>
#include <map>
#include <span>

#include "document/characters.hpp"
#include "support/utf8.hpp"
#include "support/words.hpp"

namespace heed::document {
namespace {

struct Number {
  std::string_view text;
  /// The digits between the separators, in ASCII.
  std::vector<std::string> groups;
  std::u32string separators{};

  std::string digits() const {
    std::string all;
    for (const std::string& group : groups) all += group;
    return all;
  }

  /// The digits, with a point before those that are evidently a fraction or minutes, as in 48,213.07 and 2,5 but not
  /// in 48.213.07.
  std::string value() const {
    const bool has_fraction = !separators.empty() && is_one_of(U".,:٫", separators.back()) &&
                              std::ranges::count(separators, separators.back()) == 1 && groups.back().size() != 3;
    std::string all = digits();
    return has_fraction ? all.insert(all.size() - groups.back().size(), ".") : all;
  }
};

/// Unicode keeps each script's digits together, from 0 to 9.
char ascii_digit(char32_t code) {
  char32_t zero = code;
  while (is_digit(zero - 1)) --zero;
  return static_cast<char>('0' + (code - zero) % 10);
}

std::vector<Number> numbers_in(std::string_view text) {
  std::vector<Number> numbers;
  while (true) {
    std::string_view between = take_while(text, [](char32_t code) { return !is_digit(code); });
    const std::string_view digits = take_while(text, is_digit);
    if (digits.empty()) return numbers;
    std::string group;
    for (std::string_view rest = digits; !rest.empty();) group += ascii_digit(take_character(rest).code);
    const char32_t separator = numbers.empty() ? 0 : take_character(between).code;
    const bool goes_on =
        between.empty() && (is_one_of(U".,:'’٫٬", separator) || (is_space(separator) && group.size() == 3));
    if (!goes_on) numbers.push_back({digits, {}});
    if (goes_on) numbers.back().separators += separator;
    numbers.back().text = {numbers.back().text.begin(), digits.end()};
    numbers.back().groups.push_back(group);
  }
}

std::vector<Number> missing_from(std::string_view other, std::vector<Number> numbers) {
  if (numbers.empty()) return {};
  std::map<std::string, int> wholes, groups;
  for (const Number& number : numbers_in(other)) {
    ++wholes[number.value()];
    const bool has_thousands = std::ranges::any_of(std::span(number.groups).subspan(1),
                                                   [](const std::string& group) { return group.size() == 3; });
    for (const std::string& group : number.groups) groups[group] += has_thousands ? 0 : 1;
  }
  std::vector<Number> lost;
  for (Number& number : numbers) {
    // Its groups may have been set apart or reordered, as in a date; but 5 is not found in 5,000.
    const auto takes = [&](const std::string& group) { return groups[group]-- > 0; };
    const bool has_groups = std::ranges::count_if(number.groups, takes) == std::ssize(number.groups);
    if (wholes[number.value()]-- > 0 || has_groups) continue;
    // A lone digit may gain a zero, as from May 3 to 03.05.
    if (number.digits().size() > 1 || !takes('0' + number.digits())) lost.push_back(std::move(number));
  }
  return lost;
}

/// A plain amount or year: its groups between the first and the last are thousands, which a date's are not.
bool is_long(const Number& number) {
  const auto is_no_thousands = [](const std::string& group) { return group.size() != 3; };
  return number.digits().size() >= 4 && number.separators.find(U':') == std::u32string::npos &&
         (number.groups.size() < 3 ||
          std::none_of(number.groups.begin() + 1, number.groups.end() - 1, is_no_thousands));
}

/// `right`, with the separators that the model chose in `wrong`.
std::string respelt(const Number& right, const Number& wrong) {
  if (wrong.separators.empty() && right.value() == right.digits()) return right.digits();
  std::string text(right.text);
  const bool swaps =
      !right.separators.empty() && !wrong.separators.empty() && right.separators[0] != wrong.separators[0];
  for (char& each : text) {
    if (swaps && (each == '.' || each == ',')) each = each == '.' ? ',' : '.';
  }
  return text;
}

}  // namespace

std::vector<std::string_view> lost_numbers(std::string_view source, std::string_view translation) {
  std::vector<std::string_view> lost;
  for (const Number& number : missing_from(translation, numbers_in(source))) lost.push_back(number.text);
  return lost;
}

bool has_long_number(std::string_view source) { return std::ranges::any_of(numbers_in(source), is_long); }

std::string mend_numbers(std::string_view source, std::string translation) {
  std::vector<Number> lost = missing_from(translation, numbers_in(source));
  std::erase_if(lost, [](const Number& number) { return !is_long(number); });
  if (lost.empty()) return translation;
  std::string mended;
  std::size_t done = 0;
  for (const Number& stray : missing_from(source, numbers_in(translation))) {
    const std::string digits = stray.digits();
    const auto right = std::ranges::find_if(
        lost, [&](const Number& number) { return std::ranges::is_permutation(number.digits(), digits); });
    if (right == lost.end()) continue;
    const std::size_t at = stray.text.data() - translation.data();
    mended += translation.substr(done, at - done) + respelt(*right, stray);
    done = at + stray.text.size();
    lost.erase(right);
  }
  return mended + translation.substr(done);
}

}  // namespace heed::document
