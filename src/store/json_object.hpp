// JSON objects with checked, typed access. It also keeps the JSON library out of the store's other files.
#pragma once

#include <filesystem>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>
#include <vector>

namespace heed {

/// A handle: copies, and objects taken from it, share its members. Values are `bool`, `int`, `std::int64_t`, `float`,
/// `double`, `std::string`, a JsonObject, or a vector of them as instantiated in json_object.cpp. Errors name the key
/// but not the file, which is left to `blame`.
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

  /// Throws Error if the key is missing or its value is not a T.
  template <class T>
  T get(const std::string& key) const;

  template <class T>
  T get(const std::string& key, T fallback) const {
    return has(key) ? get<T>(key) : fallback;
  }

  template <class T>
  JsonObject& set(const std::string& key, const T& value);
  JsonObject& set(const std::string& key, const char* value) { return set(key, std::string(value)); }

  std::string compact() const;
  /// Indented, and ending in a line break.
  std::string pretty() const;

 private:
  friend struct JsonValues;
  explicit JsonObject(std::shared_ptr<nlohmann::json> node) : node_(std::move(node)) {}

  std::shared_ptr<nlohmann::json> node_;
};

}  // namespace heed
