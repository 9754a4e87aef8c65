#include "support/json.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cmath>
#include <cstdint>
#include <limits>
#include <nlohmann/json.hpp>
#include <utility>

#include <heed/error.hpp>

#include "support/errors.hpp"
#include "support/files.hpp"
#include "support/printable.hpp"

namespace heed {

/// Conversions for each type of value. `read` returns false if the value is of another type or out of range.
struct JsonValues {
  std::shared_ptr<nlohmann::json> owner;

  template <class T>
  bool read(nlohmann::json& value, T& out) const {
    if constexpr (std::is_same_v<T, bool>) {
      if (!value.is_boolean()) return false;
    } else if constexpr (std::is_integral_v<T>) {
      if (!value.is_number_integer()) return false;
      const bool fits = value.is_number_unsigned() ? std::in_range<T>(value.get<std::uint64_t>())
                                                   : std::in_range<T>(value.get<std::int64_t>());
      if (!fits) return false;
    } else if constexpr (std::is_floating_point_v<T>) {
      if (!value.is_number() || std::abs(value.get<double>()) > std::numeric_limits<T>::max()) return false;
    } else if (!value.is_string()) {
      return false;
    }
    value.get_to(out);
    return true;
  }

  bool read(nlohmann::json& value, JsonObject& out) const {
    out = JsonObject({owner, &value});
    return value.is_object();
  }

  template <class T>
  bool read(nlohmann::json& value, std::vector<T>& out) const {
    if (!value.is_array()) return false;
    for (nlohmann::json& element : value) {
      if (!read(element, out.emplace_back())) return false;
    }
    return true;
  }
};

namespace {

double parsed(const std::string& number) {
  double value = 0;
  std::from_chars(number.data(), std::to_address(number.end()), value);
  return value;
}

void append_nested(std::string& text, std::span<const float> values, std::span<const std::int64_t> shape) {
  if (shape.empty()) return static_cast<void>(text += fmt::format("{}", values.front()));
  const std::size_t stride = values.size() / std::max<std::int64_t>(shape.front(), 1);
  text += '[';
  for (std::int64_t i = 0; i < shape.front(); ++i) {
    if (i > 0) text += ',';
    append_nested(text, values.subspan(i * stride, stride), shape.subspan(1));
  }
  text += ']';
}

template <class T>
const char* expectation() {
  if (std::is_same_v<T, bool>) return "true or false";
  if (std::is_integral_v<T>) return "a whole number of a sensible size";
  if (std::is_floating_point_v<T>) return "a number";
  if (std::is_same_v<T, std::string>) return "a string";
  return std::is_same_v<T, JsonObject> ? "an object" : "a list of the right kind of values";
}

}  // namespace

nlohmann::json parse_json(std::string_view text) { return nlohmann::json::parse(text); }

std::string compact_json(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }
std::string compact_json(const nlohmann::json& value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}
std::string json_string(std::string_view text) { return compact_json(Json(text)); }
std::string spaced_json(const Json& value) {
  std::string line;
  for (const char c : value.dump(0, ' ', false, Json::error_handler_t::replace)) {
    if (c != '\n' || line.back() == ',') line += c == '\n' ? ' ' : c;
  }
  return line;
}
std::string pretty_json(const Json& value) { return value.dump(2, ' ', false, Json::error_handler_t::replace) + '\n'; }
std::string pretty_json(const nlohmann::json& value) {
  return value.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

std::string printable_json(const Json& value) {
  std::string text = compact_json(value);
  return printable(text) == text ? text : value.dump(-1, ' ', true, Json::error_handler_t::replace);
}

void add_json_array(std::string& object, std::string_view key, std::span<const float> values,
                    std::span<const std::int64_t> shape) {
  object.back() = ',';
  object += compact_json(Json(key)) + ':';
  append_nested(object, values, shape);
  object += '}';
}

double with_digits(double value, int digits) { return parsed(fmt::format("{:.{}g}", value, digits)); }
double as_decimal(float value) { return parsed(fmt::format("{}", value)); }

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

JsonObject::JsonObject() : node_(std::make_shared<nlohmann::json>(nlohmann::json::value_t::object)) {}

JsonObject JsonObject::parse(std::string_view text) {
  if (text.size() > size_limit) throw Error(fmt::format("the JSON is longer than the limit of {} bytes", size_limit));
  check_json_limits(text);
  try {
    auto node = std::make_shared<nlohmann::json>(parse_json(text));
    if (!node->is_object()) throw Error("the JSON is not an object");
    return JsonObject(std::move(node));
  } catch (const nlohmann::json::exception& error) {
    // The library's message starts with an identifier and may end with a copy of the input.
    std::string_view cause = error.what();
    cause.remove_prefix(cause.find("] ") + 2);
    throw Error(fmt::format("the JSON is cut off or damaged ({:.200})", cause.substr(0, cause.find("; last read"))));
  }
}

JsonObject JsonObject::read(const std::filesystem::path& file) {
  const std::string text = read_file(file, size_limit);
  return with_context(file, [&] { return parse(text); });
}

std::vector<std::string> JsonObject::keys() const {
  std::vector<std::string> all;
  for (const auto& [key, value] : node_->get_ref<const nlohmann::json::object_t&>()) all.push_back(key);
  return all;
}

bool JsonObject::has(const std::string& key) const {
  const auto found = node_->find(key);
  return found != node_->end() && !found->is_null();
}

std::string JsonObject::text_of(const std::string& key) const { return compact_json(node_->at(key)); }

template <class T>
T JsonObject::get(const std::string& key) const {
  if (!has(key)) throw Error(fmt::format("'{}' is missing", key));
  T value{};
  if (!JsonValues{node_}.read(node_->at(key), value))
    throw Error(fmt::format("'{}' must be {}", key, expectation<T>()));
  return value;
}

#define HEED_JSON_VALUE(T) template T JsonObject::get(const std::string&) const;
HEED_JSON_VALUE(bool)
HEED_JSON_VALUE(int)
HEED_JSON_VALUE(std::int64_t)
HEED_JSON_VALUE(float)
HEED_JSON_VALUE(double)
HEED_JSON_VALUE(std::string)
HEED_JSON_VALUE(JsonObject)
HEED_JSON_VALUE(std::vector<int>)
HEED_JSON_VALUE(std::vector<float>)
HEED_JSON_VALUE(std::vector<std::int64_t>)
HEED_JSON_VALUE(std::vector<std::string>)
HEED_JSON_VALUE(std::vector<std::vector<int>>)
HEED_JSON_VALUE(std::vector<JsonObject>)

}  // namespace heed
