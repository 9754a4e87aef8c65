// Values and operators, which behave as Python's.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include <heed/error.hpp>

#include "support/printable.hpp"
#include "support/utf8.hpp"
#include "tokenize/chat/jinja.hpp"

namespace heed::jinja {

using Kind = Value::Kind;

void refuse(std::string_view what, std::string_view name) {
  throw Error(fmt::format("heed does not support {}{}", what,
                          name.empty() ? "" : " '" + truncate_to_width(printable(name), 40) + "'"));
}

void check_size(std::size_t bytes) {
  if (bytes > max_bytes) throw Error(fmt::format("a value takes more than {} MB, which is the limit", max_bytes >> 20));
}

const Value* find(const Members& members, std::string_view name) {
  for (const auto& [key, value] : members)
    if (key == name) return &value;
  return nullptr;
}

void set(Members& members, const std::string& name, Value value) {
  constexpr std::size_t most_members = 256;
  for (auto& member : members)
    if (member.first == name) return std::swap(member.second, value);
  if (members.size() == most_members) throw Error(fmt::format("more than {} names stand in one place", most_members));
  members.emplace_back(name, std::move(value));
}

Value Value::integer(std::int64_t number) {
  if (!std::in_range<std::int32_t>(number)) refuse("numbers of more than 32 bits");
  return Value(Kind::integer, static_cast<double>(number));
}

Value Value::real(double number) {
  if (!std::isfinite(number)) refuse("numbers that are infinite or undefined");
  return Value(Kind::real, number);
}

Value Value::string(std::string text) {
  Value result(Kind::string);
  check_size(result.weight_ += text.size());
  result.text_ = std::make_shared<const std::string>(std::move(text));
  return result;
}

void Value::count_part(const Value& part, std::size_t key_bytes) {
  if (part.is(Kind::name_space)) refuse("a namespace inside another value");
  check_size(weight_ += part.weight_ + key_bytes);
  depth_ = std::max(depth_, part.depth_ + 1);
  if (depth_ > max_depth) throw Error(fmt::format("a value is nested more than {} deep", max_depth));
}

Value Value::list(List items, Kind kind) {
  Value result(kind);
  for (const Value& item : items) result.count_part(item, 0);
  result.items_ = std::make_shared<const List>(std::move(items));
  return result;
}

Value Value::dict(Members members, Kind kind) {
  Value result(kind);
  for (const auto& [key, value] : members) result.count_part(value, key.size());
  result.members_ = std::make_shared<Members>(std::move(members));
  return result;
}

void Value::is_not(const char* wanted) const {
  constexpr std::array names{"an undefined value", "none",   "a boolean",   "a number",  "a string", "a list",
                             "a generator",        "a dict", "a namespace", "a fraction"};
  throw Error(fmt::format("{} stands where heed needs {}", names[static_cast<int>(kind_)], wanted));
}

std::int64_t Value::number() const {
  if (is(Kind::real)) is_not("a whole number");
  return static_cast<std::int64_t>(real());
}

double Value::real() const {
  if (!is_number()) is_not("a number");
  return number_;
}

const std::string& Value::text() const {
  if (!text_) is_not("a string");
  return *text_;
}

const List& Value::items() const {
  if (!is(Kind::list)) is_not("a list");
  return *items_;
}

const Members& Value::members() const {
  if (!is(Kind::dict)) is_not("a dict");
  return *members_;
}

void Value::assign(const std::string& name, Value value) const {
  if (!is(Kind::name_space)) is_not("a namespace");
  none().count_part(value, 0);
  set(*members_, name, std::move(value));
}

bool Value::is_true() const {
  if (is(Kind::generator) || is(Kind::name_space)) return true;
  return text_ ? !text_->empty() : items_ ? !items_->empty() : members_ ? !members_->empty() : number_ != 0;
}

std::string Value::printed() const {
  if (is(Kind::undefined)) return "";
  if (is(Kind::none)) return "None";
  if (is(Kind::boolean)) return number_ != 0 ? "True" : "False";
  if (!is(Kind::real)) return is(Kind::integer) ? std::to_string(number()) : text();
  const std::string shortest = fmt::format("{}", number_);
  return shortest.find_first_of(".e") == std::string::npos ? shortest + ".0" : shortest;
}

List Value::elements() const {
  if (items_) return *items_;
  List result;
  if (is(Kind::dict)) {
    for (const auto& member : *members_) result.push_back(string(member.first));
  } else if (text_) {
    for (std::string_view rest = *text_; !rest.empty(); check_size(result.size() * item_bytes))
      result.push_back(string(std::string(take_character(rest).bytes)));
  } else if (!is(Kind::undefined)) {
    is_not("a list");
  }
  return result;
}

Value Value::at(const Value& key) const {
  if (is(Kind::undefined)) is_not("a list or a dict");
  if (members_ && key.is(Kind::string)) {
    const Value* found = find(*members_, key.text());
    return found != nullptr ? *found : Value();
  }
  if (!key.is_number() || !(text_ || is(Kind::list))) return {};
  if (text_) return list(elements()).at(key);
  const std::int64_t index = key.number() + (key.number() < 0 ? std::ssize(*items_) : 0);
  return index >= 0 && index < std::ssize(*items_) ? (*items_)[index] : Value();
}

bool Value::operator==(const Value& other) const {
  if (is_number() && other.is_number()) return number_ == other.number_;
  if (kind_ != other.kind_) return false;
  if (text_) return *text_ == *other.text_;
  if (is(Kind::list)) return *items_ == *other.items_;
  if (!is(Kind::dict)) return items_ == other.items_ && members_ == other.members_;
  return members_->size() == other.members_->size() &&
         std::all_of(members_->begin(), members_->end(), [&](const auto& member) {
           const Value* found = find(*other.members_, member.first);
           return found != nullptr && *found == member.second;
         });
}

List Arguments::bind(const std::vector<std::string_view>& names) const {
  if (positional.size() > names.size()) refuse("so many arguments here");
  List bound = positional;
  bound.resize(names.size());
  for (const auto& [name, value] : named) {
    const auto place = std::find(names.begin(), names.end(), name);
    if (place == names.end()) refuse("the argument", name);
    bound[place - names.begin()] = value;
  }
  return bound;
}

Value slice(const Value& value, const Value& start, const Value& stop, const Value& step) {
  const List items = value.is(Kind::string) ? value.elements() : value.items();
  const std::int64_t size = std::ssize(items), stride = step.is(Kind::none) ? 1 : step.number();
  if (stride == 0) throw Error("a slice has the step 0");
  const std::int64_t low = stride > 0 ? 0 : -1, high = low + size;
  const auto place = [&](const Value& index, std::int64_t otherwise) {
    return index.is(Kind::none) ? otherwise : std::clamp(index.number() + (index.number() < 0 ? size : 0), low, high);
  };
  List chosen;
  const std::int64_t end = place(stop, stride > 0 ? high : low);
  for (std::int64_t i = place(start, stride > 0 ? low : high); stride > 0 ? i < end : i > end; i += stride)
    chosen.push_back(items[i]);
  const Value result = Value::list(std::move(chosen));
  return value.is(Kind::string) ? apply_filter("join", result, {}) : result;
}

namespace {

bool contains(const Value& whole, const Value& part) {
  if (whole.is(Kind::string))
    return memmem(whole.text().data(), whole.text().size(), part.text().data(), part.text().size()) != nullptr;
  const List elements = whole.elements();
  return std::find(elements.begin(), elements.end(), part) != elements.end();
}

Value arithmetic(std::string_view name, std::int64_t a, std::int64_t b) {
  if (name == "+" || name == "-" || name == "*")
    return Value::integer(name == "+" ? a + b : name == "-" ? a - b : a * b);
  if (b == 0) throw Error("a number is divided by 0");
  const std::int64_t remainder = (a % b + b) % b;
  return Value::integer(name == "%" ? remainder : (a - remainder) / b);
}

Value real_arithmetic(std::string_view name, double a, double b) {
  if (name == "+" || name == "-" || name == "*") return Value::real(name == "+" ? a + b : name == "-" ? a - b : a * b);
  if (b == 0) throw Error("a number is divided by 0");
  if (name == "/") return Value::real(a / b);
  const double truncated = std::fmod(a, b);
  const double remainder = truncated != 0 && (truncated < 0) != (b < 0) ? truncated + b : truncated;
  return Value::real(name == "%" ? remainder : std::round((a - remainder) / b));
}

}  // namespace

Value apply_operator(std::string_view name, const Value& left, const Value& right) {
  if (name == "==" || name == "!=") return Value::boolean((left == right) == (name == "=="));
  if (name == "in") return Value::boolean(contains(right, left));
  if (name == "~") return Value::string(left.printed() + right.printed());
  if (name[0] == '<' || name[0] == '>') {
    const double order = left.is(Kind::string) ? left.text().compare(right.text()) : left.real() - right.real();
    return Value::boolean(order == 0 ? name.ends_with('=') : (order < 0) == (name[0] == '<'));
  }
  if (name == "+" && left.is(Kind::string)) return Value::string(left.text() + right.text());
  if (name == "+" && left.is(Kind::list)) {
    List joined = left.items();
    joined.insert(joined.end(), right.items().begin(), right.items().end());
    return Value::list(std::move(joined));
  }
  if (name == "*" && left.is(Kind::string)) {
    const std::size_t bytes = left.text().size() * std::max<std::int64_t>(right.number(), 0);
    check_size(bytes);
    std::string repeated;
    while (repeated.size() < bytes) repeated += left.text();
    return Value::string(std::move(repeated));
  }
  if (name == "%" && left.is(Kind::string)) {
    if (right.is(Kind::dict)) return percent_format(left.text(), {.named = right.members()});
    return percent_format(left.text(), {right.is(Kind::list) ? right.items() : List{right}});
  }
  if (name == "**") refuse("the operator", name);
  if (name == "/" || left.is(Kind::real) || right.is(Kind::real))
    return real_arithmetic(name, left.real(), right.real());
  return arithmetic(name, left.number(), right.number());
}

}  // namespace heed::jinja
