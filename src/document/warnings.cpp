#include "document/warnings.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "document/characters.hpp"
#include "document/sentences.hpp"
#include "document/spans.hpp"
#include "support/printable.hpp"
#include "support/utf8.hpp"
#include "support/words.hpp"

namespace heed::document {
namespace {

constexpr std::size_t most_details = 10;

void warn_of(std::string warning, const std::vector<std::string_view>& details, std::vector<std::string>& warnings) {
  if (details.empty()) return;
  warning += ':';
  for (const std::string_view detail : std::span(details).first(std::min(details.size(), most_details)))
    warning += ' ' + truncate_to_width(detail.substr(0, 1024), 60);
  warnings.push_back(details.size() > most_details ? warning + " …" : warning);
}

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

}  // namespace

bool is_known(const PipelineTokenizer& tokenizer, std::string_view text) {
  return std::ranges::count(tokenizer.encode(text), tokenizer.special().unknown) == 0;
}

void check_numbers(std::string_view source, std::string_view translation, std::vector<std::string>& warnings) {
  const std::vector<Number> numbers = numbers_in(source);
  if (numbers.empty()) return;
  std::map<std::string, int> wholes, groups;
  for (const Number& number : numbers_in(translation)) {
    ++wholes[number.value()];
    const bool has_thousands = std::ranges::any_of(std::span(number.groups).subspan(1),
                                                   [](const std::string& group) { return group.size() == 3; });
    for (const std::string& group : number.groups) groups[group] += has_thousands ? 0 : 1;
  }
  std::vector<std::string_view> lost;
  for (const Number& number : numbers) {
    // Its groups may have been set apart or reordered, as in a date; but 5 is not found in 5,000.
    const auto takes = [&](const std::string& group) { return groups[group]-- > 0; };
    const bool has_groups = std::ranges::count_if(number.groups, takes) == std::ssize(number.groups);
    if (wholes[number.value()]-- > 0 || has_groups) continue;
    // A lone digit may gain a zero, as from May 3 to 03.05.
    if (number.digits().size() > 1 || !takes('0' + number.digits())) lost.push_back(number.text);
  }
  warn_of("a number is changed or missing in the translation", lost, warnings);
}

void warn_of_unknown(std::string warning, std::string_view source, const PipelineTokenizer& tokenizer,
                     std::vector<std::string>& warnings) {
  std::vector<std::string_view> details;
  std::set<std::string_view> seen;
  const bool by_words = tokenizer.kind() == TokenizerKind::word;
  for (const std::string_view part : by_words ? split_into_words(source, false) : graphemes(source)) {
    if (details.size() <= most_details && seen.insert(part).second && !is_known(tokenizer, part))
      details.push_back(part);
  }
  warn_of(std::move(warning), details, warnings);
}

void check_plain_line(const PlainLine& line, const PipelineTokenizer& tokenizer, std::vector<std::string>& warnings) {
  const MarkedText marked = mark_spans(line.source);
  const std::string_view text = std::string_view(marked.text).substr(bullet_size(marked.text));
  if (!line.was_split && std::ranges::count_if(split_sentences(text), has_letter) > 1)
    warnings.emplace_back("the line has several sentences, and the model may drop some; --document translates each");

  std::vector<std::string_view> details;
  std::map<std::string_view, std::size_t> searched;
  for (const Span& span : marked.spans) {
    if (details.size() > most_details || searched.size() > 1000) break;
    if (is_blank(span.text)) continue;
    std::size_t& from = searched[span.text];
    from = line.translation.find(span.text, from);
    from == text.npos ? details.push_back(span.text) : static_cast<void>(from += span.text.size());
  }
  warn_of("a tag, address or placeholder is changed or missing, which --document would keep", details, warnings);

  if (line.has_unknown) {
    warn_of_unknown("the model's vocabulary lacks some of the text, which --document would carry over", line.source,
                    tokenizer, warnings);
  } else if (is_in_capitals(text) && split_words(text).size() > 1 && is_known(tokenizer, to_lower(line.source))) {
    warnings.emplace_back(
        "the line is in capitals, which models translate badly; --document translates it in ordinary case");
  }
}

}  // namespace heed::document
