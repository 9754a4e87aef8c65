// Filters, tests, methods and functions.
#include <fmt/core.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <ctime>
#include <nlohmann/json.hpp>
#include <set>

#include <heed/error.hpp>

#include "support/json.hpp"
#include "support/printable.hpp"
#include "support/utf8.hpp"
#include "support/words.hpp"
#include "tokenize/chat/jinja.hpp"

namespace heed::jinja {
namespace {

using Kind = Value::Kind;

bool is_given(const Value& value) { return !value.is(Kind::undefined) && !value.is(Kind::none); }

/// At most `most` cuts, if that is not negative.
List split(std::string_view text, const Value& separator, std::int64_t most) {
  List parts;
  const auto add = [&](std::string_view part) {
    check_size(parts.size() * item_bytes);
    parts.push_back(Value::string(std::string(part)));
  };
  if (!is_given(separator)) {
    if (most >= 0) refuse("a count in 'split' without a separator");
    for (const std::string_view word : split_words(text)) add(word);
    return parts;
  }
  const std::string& cut = separator.text();
  if (cut.empty()) refuse("an empty separator");
  for (; most != 0; --most) {
    const auto* found = static_cast<const char*>(memmem(text.data(), text.size(), cut.data(), cut.size()));
    if (found == nullptr) break;
    add({text.data(), found});
    text.remove_prefix(found - text.data() + cut.size());
  }
  add(text);
  return parts;
}

Value join(const List& parts, const std::string& separator) {
  std::string text;
  for (const Value& part : parts) {
    text += (&part == parts.data() ? "" : separator) + part.printed();
    check_size(text.size());
  }
  return Value::string(std::move(text));
}

/// So many characters become capitals, and the rest small letters.
Value with_case(std::string_view text, std::size_t capitals) {
  std::string result;
  for (std::size_t i = 0; !text.empty(); ++i) {
    const auto code = static_cast<utf8proc_int32_t>(take_character(text).code);
    append_utf8(result, i < capitals ? utf8proc_toupper(code) : utf8proc_tolower(code));
  }
  return Value::string(std::move(result));
}

/// Jinja's filter starts a word after whitespace, a hyphen or a bracket, and Python's method after all but a letter.
Value in_title_case(std::string_view text, bool is_filter) {
  std::string result;
  for (bool starts_word = true; !text.empty();) {
    const auto [code, bytes] = take_character(text);
    result += with_case(bytes, starts_word ? 1 : 0).text();
    const auto category = utf8proc_category(static_cast<utf8proc_int32_t>(code));
    starts_word = is_filter ? is_space(code) || bytes.find_first_of("-({[<") == 0
                            : category < UTF8PROC_CATEGORY_LU || category > UTF8PROC_CATEGORY_LT;
  }
  return Value::string(std::move(result));
}

std::int64_t count_characters(std::string_view text) {
  return std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; });
}

/// The methods find and rfind, which count in characters.
Value find_in(const Value& whole, const Arguments& arguments, bool from_end) {
  const List given = arguments.bind({"sub", "start", "end"});
  const auto bound = [&](std::size_t i) { return is_given(given[i]) ? given[i] : Value::none(); };
  const bool is_part = is_given(given[1]) || is_given(given[2]);
  std::string text = (is_part ? slice(whole, bound(1), bound(2), Value::none()) : whole).text();
  std::string wanted = given[0].text();
  // memmem takes linear time, but searches only forwards.
  if (from_end) {
    std::ranges::reverse(text);
    std::ranges::reverse(wanted);
  }
  const auto* found = static_cast<const char*>(memmem(text.data(), text.size(), wanted.data(), wanted.size()));
  const std::int64_t length = count_characters(whole.text()), start = is_given(given[1]) ? given[1].number() : 0;
  if (found == nullptr || start > length) return Value::integer(-1);
  const std::size_t at = found - text.data();
  const std::string_view before =
      std::string_view(text).substr(from_end ? at + wanted.size() : 0, from_end ? text.size() : at);
  return Value::integer(count_characters(before) + (start < 0 ? std::max<std::int64_t>(start + length, 0) : start));
}

Value indented(const Value& value, const Arguments& arguments) {
  const List given = arguments.bind({"width", "first", "blank"});
  const Value width = is_given(given[0]) ? given[0] : Value::integer(4);
  const std::string margin = (width.is(Kind::string) ? width : apply_operator("*", Value::string(" "), width)).text();
  const List lines = split(replace_all(replace_all(value.text(), "\r\n", "\n"), "\r", "\n"), Value::string("\n"), -1);
  std::string text = given[1].is_true() ? margin : "";
  for (const Value& line : lines) {
    if (&line != lines.data()) text += line.is_true() || given[2].is_true() ? '\n' + margin : "\n";
    check_size((text += line.text()).size());
  }
  return Value::string(std::move(text));
}

/// The filters int and float.
Value to_number(const Value& value, const Arguments& arguments, bool is_whole) {
  Value fallback = arguments.bind({"default"})[0];
  double number = 0;
  if (value.is_number() || value.is(Kind::undefined)) {
    number = value.real();
  } else {
    std::string_view text = value.is(Kind::string) ? trim(value.text()) : "";
    if (text.starts_with('+')) text.remove_prefix(1);
    const auto [end, fault] = std::from_chars(text.begin(), text.end(), number);
    const bool is_read = fault == std::errc() && end == text.end() && std::isfinite(number);
    if (!is_read && !fallback.is(Kind::undefined)) return fallback;
    if (!is_read) number = 0;
  }
  return is_whole ? Value::integer(static_cast<std::int64_t>(std::clamp(number, -1e18, 1e18))) : Value::real(number);
}

Value rounded(const Value& value, const Arguments& arguments) {
  const Value precision = arguments.bind({"precision"})[0];
  const std::int64_t digits = is_given(precision) ? precision.number() : 0;
  if (digits < 0 || digits > 99) refuse("this precision in", "round");
  return value.is(Kind::real) ? to_number(Value::string(fmt::format("{:.{}f}", value.real(), digits)), {}, false)
                              : value;
}

/// As Python's `json.dumps`. `margin` starts a line, and is empty if there is to be just one.
void append_json(std::string& to, const Value& value, const std::string& margin, const std::string& indent) {
  check_size(to.size());
  const bool is_dict = value.is(Kind::dict);
  if (is_dict || value.is(Kind::list)) {
    const List elements = value.elements();
    to += is_dict ? '{' : '[';
    for (const Value& element : elements) {
      to.append(&element == elements.data() ? "" : margin.empty() ? ", " : ",").append(margin).append(indent);
      append_json(to, element, margin + indent, indent);
      if (is_dict) append_json(to += ": ", value.at(element), margin + indent, indent);
    }
    to += (elements.empty() ? "" : margin) + (is_dict ? '}' : ']');
  } else if (value.is(Kind::none) || value.is(Kind::boolean)) {
    to += value.is(Kind::none) ? "null" : value.is_true() ? "true" : "false";
  } else {
    to += value.is_number() ? value.printed() : compact_json(nlohmann::json(value.text()));
  }
}

Value to_json(const Value& value, const Arguments& arguments) {
  const List given = arguments.bind({"ensure_ascii", "indent"});
  if (given[0].is_true()) refuse("the argument", "ensure_ascii");
  const bool indents = is_given(given[1]);
  if (indents && given[1].number() > 64) refuse("an indent of more than 64");
  std::string text;
  append_json(text, value, indents ? "\n" : "",
              std::string(indents ? std::max<std::int64_t>(given[1].number(), 0) : 0, ' '));
  return Value::string(std::move(text));
}

/// The filters select, reject, selectattr and rejectattr.
Value select(std::string_view name, const Value& sequence, Arguments arguments) {
  const auto take = [&] {
    Value first = arguments.positional.empty() ? Value() : arguments.positional.front();
    if (!arguments.positional.empty()) arguments.positional.erase(arguments.positional.begin());
    return first;
  };
  const Value attribute = name.ends_with("attr") ? Value::string(take().text()) : Value(), test = take();
  if (attribute.printed().find('.') != std::string::npos) refuse("the dotted attribute", attribute.text());
  List kept;
  std::size_t work = 0;
  for (const Value& element : sequence.is_true() ? sequence.elements() : List()) {
    for (const Value& argument : arguments.positional) check_size(work += argument.weight());
    const Value tested = is_given(attribute) ? element.at(attribute) : element;
    if ((is_given(test) ? apply_test(test.text(), tested, arguments) : tested.is_true()) == name.starts_with("select"))
      kept.push_back(element);
  }
  return Value::list(std::move(kept), Kind::generator);
}

Value range(const Arguments& arguments) {
  const List given = arguments.bind({"start", "stop", "step"});
  const bool has_start = is_given(given[1]);
  const std::int64_t stop = given[has_start ? 1 : 0].number(), step = is_given(given[2]) ? given[2].number() : 1;
  List numbers;
  for (std::int64_t i = has_start ? given[0].number() : 0; step >= 0 ? i < stop : i > stop; i += step) {
    check_size(numbers.size() * item_bytes);
    numbers.push_back(Value::integer(i));
  }
  return Value::list(std::move(numbers));
}

}  // namespace

std::string_view strip(std::string_view text, bool left, bool right, std::optional<std::string_view> characters) {
  std::set<char32_t> codes;
  for (std::string_view rest = characters.value_or(""); !rest.empty();) codes.insert(take_character(rest).code);
  std::size_t begin = text.size(), end = 0;
  for (std::string_view rest = text; !rest.empty();) {
    const auto [code, bytes] = take_character(rest);
    // Python also counts the four separators of ASCII as whitespace.
    if (characters ? codes.contains(code) : is_space(code) || (code >= 0x1C && code <= 0x1F)) continue;
    end = text.size() - rest.size();
    begin = std::min(begin, end - bytes.size());
  }
  return text.substr(0, right ? end : text.size()).substr(left ? std::min(begin, right ? end : begin) : 0);
}

Value call_method(std::string_view name, const Value& value, const Arguments& arguments) {
  if (name == "strip" || name == "lstrip" || name == "rstrip") {
    const Value characters = arguments.bind({"chars"})[0];
    const auto set = is_given(characters) ? std::optional<std::string_view>(characters.text()) : std::nullopt;
    return Value::string(std::string(strip(value.text(), name != "rstrip", name != "lstrip", set)));
  }
  if (name == "startswith" || name == "endswith") {
    const Value wanted = arguments.bind({"prefix"})[0];
    const List choices = wanted.is(Kind::list) ? wanted.items() : List{wanted};
    return Value::boolean(std::any_of(choices.begin(), choices.end(), [&](const Value& end) {
      return name == "startswith" ? value.text().starts_with(end.text()) : value.text().ends_with(end.text());
    }));
  }
  if (name == "split") {
    const List given = arguments.bind({"sep", "maxsplit"});
    return Value::list(split(value.text(), given[0], is_given(given[1]) ? given[1].number() : -1));
  }
  if (name == "replace") {
    const List given = arguments.bind({"old", "new", "count"});
    return join(split(value.text(), Value::string(given[0].text()), is_given(given[2]) ? given[2].number() : -1),
                given[1].text());
  }
  if (name == "join") return join(arguments.bind({"iterable"})[0].elements(), value.text());
  if (name == "format") return brace_format(value.text(), arguments);
  if (name == "find" || name == "rfind") return find_in(value, arguments, name == "rfind");
  if (name == "title") return in_title_case(value.text(), false);
  if (name == "get") {
    const List given = arguments.bind({"key", "default"});
    const Value* found = find(value.members(), given[0].text());
    return found != nullptr ? *found : arguments.positional.size() > 1 ? given[1] : Value::none();
  }
  if (name == "upper" || name == "lower" || name == "capitalize") {
    arguments.bind({});
    return with_case(value.text(), name == "upper" ? max_bytes : name == "lower" ? 0 : 1);
  }
  if (name != "items" && name != "keys" && name != "values") refuse("the method", name);
  List parts;
  for (const auto& [key, member] : value.members())
    parts.push_back(name == "values" ? member
                    : name == "keys" ? Value::string(key)
                                     : Value::list({Value::string(key), member}));
  return Value::list(std::move(parts));
}

Value apply_filter(std::string_view name, const Value& value, const Arguments& arguments) {
  if (name == "trim" || name == "replace" || name == "upper" || name == "lower" || name == "capitalize")
    return call_method(name == "trim" ? "strip" : name, Value::string(value.printed()), arguments);
  if (name == "select" || name == "reject" || name == "selectattr" || name == "rejectattr")
    return select(name, value, arguments);
  if (name == "title") return in_title_case(value.printed(), true);
  if (name == "indent") return indented(value, arguments);
  if (name == "int" || name == "float") return to_number(value, arguments, name == "int");
  if (name == "round") return rounded(value, arguments);
  if (name == "format") return percent_format(value.printed(), arguments);
  if (name == "tojson") return to_json(value, arguments);
  if (name == "join") return join(value.elements(), arguments.bind({"d"})[0].printed());
  if (name == "default" || name == "d") {
    const List given = arguments.bind({"default_value", "boolean"});
    if (given[1].is_true() ? value.is_true() : !value.is(Kind::undefined)) return value;
    return given[0].is(Kind::undefined) ? Value::string("") : given[0];
  }
  if (name == "map") {
    if (!arguments.positional.empty()) refuse("the filter 'map' without", "attribute");
    const Value attribute = arguments.bind({"attribute"})[0];
    if (attribute.text().find('.') != std::string::npos) refuse("the dotted attribute", attribute.text());
    List mapped = value.elements();
    for (Value& element : mapped) element = element.at(attribute);
    return Value::list(std::move(mapped), Kind::generator);
  }
  constexpr std::array plain{"length", "count", "string", "list", "first", "last", "items"};
  if (std::find(plain.begin(), plain.end(), name) == plain.end()) refuse("the filter", name);
  arguments.bind({});
  if (name == "string") return Value::string(value.printed());
  if (name == "list") return Value::list(value.elements());
  if (name == "items") return Value::list(call_method(name, value, {}).items(), Kind::generator);
  if (name == "first" || name == "last")
    return Value::list(value.elements()).at(Value::integer(name == "first" ? 0 : -1));
  if (value.is(Kind::string)) return Value::integer(count_characters(value.text()));
  return Value::integer(value.is(Kind::list) || value.is(Kind::generator) ? std::ssize(value.items())
                                                                          : std::ssize(value.elements()));
}

bool apply_test(std::string_view name, const Value& value, const Arguments& arguments) {
  for (const auto& [test, operation] : {std::pair{"equalto", "=="}, {"eq", "=="}, {"ne", "!="}, {"in", "in"}})
    if (name == test || name == operation)
      return apply_operator(operation, value, arguments.bind({"other"})[0]).is_true();
  if (name == "defined" || name == "undefined") return value.is(Kind::undefined) == (name == "undefined");
  if (name == "true" || name == "false") return value.is(Kind::boolean) && value.is_true() == (name == "true");
  if (name == "odd" || name == "even") return (value.number() % 2 == 0) == (name == "even");
  if (name == "number") return value.is_number();
  for (const auto& [test, kind] : {std::pair{"none", Kind::none},
                                   {"boolean", Kind::boolean},
                                   {"integer", Kind::integer},
                                   {"float", Kind::real},
                                   {"string", Kind::string},
                                   {"mapping", Kind::dict}})
    if (name == test) return value.is(kind);
  if (name != "iterable" && name != "sequence") refuse("the test", name);
  if (value.is(Kind::generator)) return name == "iterable";
  return !value.is(Kind::none) && !value.is_number() && !value.is(Kind::name_space);
}

bool is_function(std::string_view name) {
  return name == "raise_exception" || name == "strftime_now" || name == "range" || name == "namespace" ||
         name == "dict";
}

Value call_function(std::string_view name, const Arguments& arguments) {
  if (!is_function(name)) refuse("the function", name);
  if (name == "raise_exception")
    throw Error("it rejects the conversation: " +
                truncate_to_width(printable(arguments.bind({"message"})[0].printed()), 300));
  if (name == "range") return range(arguments);
  if (name == "strftime_now") {
    const std::time_t now = std::time(nullptr);
    std::tm local{};
    std::array<char, 256> text{};
    const Value format = arguments.bind({"format"})[0];
    const std::size_t size = std::strftime(text.data(), text.size(), format.text().c_str(), localtime_r(&now, &local));
    if (size == 0 || !is_utf8(text.data())) refuse("the date format", format.text());
    return Value::string(text.data());
  }
  if (!arguments.positional.empty()) refuse("unnamed arguments to", name);
  return Value::dict(arguments.named, name == "dict" ? Kind::dict : Kind::name_space);
}

}  // namespace heed::jinja
