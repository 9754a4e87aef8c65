// Python's two ways of putting values into a string.
#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include <heed/error.hpp>

#include "tokenize/chat/jinja.hpp"

namespace heed::jinja {
namespace {

/// `spec` is in the form that Python's `format` and fmt share.
std::string formatted(const Value& value, const std::string& spec) {
  if (spec.empty()) return value.printed();
  // Widths and precisions of more than three digits would only waste memory.
  const auto both_digits = [](char a, char b) { return a >= '0' && a <= '9' && b >= '0' && b <= '9'; };
  int run = 0;
  for (std::size_t i = 1; i < spec.size() && run < 3; ++i) run = both_digits(spec[i - 1], spec[i]) ? run + 1 : 0;
  if (run == 3 || spec.find('{') != std::string::npos) refuse("the format", spec);
  const std::string field = "{:" + spec + "}";
  try {
    if (!value.is_number()) return fmt::format(fmt::runtime(field), value.text());
    if (spec.find_last_of("eEfFgG") == spec.size() - 1) return fmt::format(fmt::runtime(field), value.real());
    return fmt::format(fmt::runtime(field), value.number());
  } catch (const std::runtime_error&) {
    refuse("this value in the format", spec);
  }
}

/// The value with this name or number, or for no name the next one.
const Value& argument(const Arguments& values, std::string_view name, std::size_t& next) {
  std::size_t index = name.empty() ? next++ : values.positional.size();
  if (name.find_first_not_of("0123456789") == std::string_view::npos) std::from_chars(name.begin(), name.end(), index);
  const Value* found = index < values.positional.size() ? &values.positional[index] : find(values.named, name);
  if (found == nullptr) refuse("a format without a value for its field", name);
  return *found;
}

/// Removes the text up to and including `closer`, and returns it without that.
std::string_view take_until(std::string_view& pattern, char closer) {
  const std::size_t end = pattern.find(closer);
  if (end == std::string_view::npos) throw Error("a field of a format does not end");
  const std::string_view field = pattern.substr(0, end);
  pattern.remove_prefix(end + 1);
  return field;
}

/// `flags` is what stands between `%` and the conversion's letter.
std::string converted(const Value& value, std::string flags, char conversion) {
  const bool is_left_aligned = flags.starts_with('-');
  if (is_left_aligned) flags[0] = '<';
  if (conversion == 's')
    return formatted(Value::string(value.printed()), is_left_aligned || flags.empty() ? flags : '>' + flags);
  if (conversion == 'd' || conversion == 'i')
    return formatted(apply_filter("int", Value::real(value.real()), {}), flags + 'd');
  if (std::string_view("eEfFgGxXo").find(conversion) == std::string_view::npos)
    refuse("the format", std::string{'%', conversion});
  return formatted(value, flags + conversion);
}

}  // namespace

Value percent_format(std::string_view pattern, const Arguments& values) {
  std::string text;
  std::size_t next = 0;
  while (pattern.find('%') != std::string_view::npos) {
    text += take_until(pattern, '%');
    const std::string_view name = pattern.starts_with('(') ? take_until(pattern, ')').substr(1) : "";
    const std::size_t letter = pattern.find_first_not_of("-+ #.0123456789");
    if (letter == std::string_view::npos) throw Error("a field of a format does not end");
    text += pattern[letter] == '%'
                ? "%"
                : converted(argument(values, name, next), std::string(pattern.substr(0, letter)), pattern[letter]);
    pattern.remove_prefix(letter + 1);
    check_size(text.size());
  }
  if (next < values.positional.size()) throw Error("a format has fewer fields than values");
  return Value::string(text.append(pattern));
}

Value brace_format(std::string_view pattern, const Arguments& values) {
  std::string text;
  std::size_t next = 0;
  for (std::size_t at = 0; (at = pattern.find_first_of("{}")) != std::string_view::npos;) {
    const char brace = pattern[at];
    text += take_until(pattern, brace);
    if (pattern.starts_with(brace)) {
      text += brace;
      pattern.remove_prefix(1);
      continue;
    }
    if (brace == '}') throw Error("a format has a single '}'");
    const std::string_view field = take_until(pattern, '}');
    const std::size_t colon = std::min(field.find(':'), field.size());
    text += formatted(argument(values, field.substr(0, colon), next),
                      std::string(field.substr(std::min(colon + 1, field.size()))));
    check_size(text.size());
  }
  return Value::string(text.append(pattern));
}

}  // namespace heed::jinja
