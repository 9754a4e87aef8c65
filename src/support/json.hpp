// JSON: one way to write it, and checked, typed access to what is read.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace heed {

/// What heed writes is built as one of these, which keeps the order of its keys, or as a `nlohmann::json`, which sorts
/// them and is the one to use for thousands of keys. Building either takes <nlohmann/json.hpp>.
using Json = nlohmann::ordered_json;

/// The library's parser, which is slow to compile and so is compiled once. It throws the library's exceptions.
nlohmann::json parse_json(std::string_view text);

/// On one line. Bytes that are not UTF-8 become U+FFFD.
std::string compact_json(const Json& value);
std::string compact_json(const nlohmann::json& value);
/// In quotes, with escapes. It spares a file that needs no more the library's header.
std::string json_string(std::string_view text);
/// On one line, with a space after each colon and comma.
std::string spaced_json(const Json& value);
/// Indented, and ending in a line break.
std::string pretty_json(const Json& value);
std::string pretty_json(const nlohmann::json& value);

/// On one line, and in ASCII if it would otherwise hold a character that disturbs a terminal.
std::string printable_json(const Json& value);
/// Adds a member to the compact text of an object that has others: row-major `values` as nested lists, each number in
/// its shortest form. It is for millions of numbers, which as a tree would take several times the time and memory.
void add_json_array(std::string& object, std::string_view key, std::span<const float> values,
                    std::span<const std::int64_t> shape);

/// The number that is written with at most so many significant digits.
double with_digits(double value, int digits);
/// The number that is written as the float's shortest decimal form: 1e-5F as 1e-05.
double as_decimal(float value);

/// A parsed value takes up to 30 times the memory of its text, so files are measured before they are parsed. Throws
/// Error if lists and objects are nested more than 32 deep, or hold more than `most_values` values in all.
void check_json_limits(std::string_view text, std::size_t most_values = 1'000'000);

/// A handle: copies, and objects taken from it, share its members. Values are `bool`, `int`, `std::int64_t`, `float`,
/// `double`, `std::string`, a JsonObject, or a vector of them as instantiated in json.cpp. Errors name the key
/// but not the file, which is left to `with_context`.
class JsonObject {
 public:
  static constexpr std::size_t size_limit = std::size_t{16} << 20;

  JsonObject();

  /// Throws Error unless `text` is an object, within the size limit and those of `check_json_limits`.
  static JsonObject parse(std::string_view text);

  /// Parses a file; these errors do name it.
  static JsonObject read(const std::filesystem::path& file);

  std::vector<std::string> keys() const;

  /// Whether the key is there and not null.
  bool has(const std::string& key) const;

  /// The value of a key that it has, as compact JSON.
  std::string text_of(const std::string& key) const;

  /// Throws Error if the key is missing or its value is not a T.
  template <class T>
  T get(const std::string& key) const;

  template <class T>
  T get(const std::string& key, T fallback) const {
    return has(key) ? get<T>(key) : fallback;
  }

 private:
  friend struct JsonValues;
  explicit JsonObject(std::shared_ptr<nlohmann::json> node) : node_(std::move(node)) {}

  std::shared_ptr<nlohmann::json> node_;
};

}  // namespace heed
