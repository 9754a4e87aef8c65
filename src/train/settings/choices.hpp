// What the user chose for a training run. Each task resolves the choices, with its defaults, into structs of its own.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include "train/settings/setting_table.hpp"

namespace heed {

/// A row of the table, by its name. A name that the table lacks does not compile.
struct SettingName {
  consteval SettingName(const char* name) : info(*find_setting(name)) {}
  explicit constexpr SettingName(const SettingInfo& row) : info(row) {}

  const SettingInfo& info;
};

/// The same for a row whose value can be held in a `T`.
template <class T>
struct Setting : SettingName {
  static constexpr SettingType type = std::is_same_v<T, bool>                       ? SettingType::flag
                                      : std::is_integral_v<T>                       ? SettingType::integer
                                      : std::is_floating_point_v<T>                 ? SettingType::number
                                      : std::is_same_v<T, std::vector<std::string>> ? SettingType::list
                                                                                    : SettingType::text;

  consteval Setting(const char* name) : SettingName(name) {
    if (info.type != type || (std::is_enum_v<T> && !info.has_choices())) throw "the setting has another type";
  }
};

/// Values for some of the settings, each within the bounds of its row.
class Choices {
 public:
  /// The alternatives are in the order of `SettingType`.
  using Value = std::variant<bool, std::int64_t, double, std::string, std::vector<std::string>>;

  bool has(SettingName name) const { return values_.contains(&name.info); }
  bool has_any(std::initializer_list<SettingName> names) const;
  bool is_on(Setting<bool> flag) const { return get(flag).value_or(false); }

  template <class T>
  std::optional<T> get(Setting<T> setting) const {
    if (!has(setting)) return std::nullopt;
    const auto& value = std::get<static_cast<std::size_t>(Setting<T>::type)>(values_.at(&setting.info));
    if constexpr (std::is_enum_v<T>) {
      return static_cast<T>(choice_number(setting.info, value));
    } else {
      return static_cast<T>(value);
    }
  }

  template <class T>
  void set(std::type_identity_t<Setting<T>> setting, const T& value) {
    auto& stored = values_[&setting.info].template emplace<static_cast<std::size_t>(Setting<T>::type)>();
    if constexpr (std::is_enum_v<T>) {
      stored = choice_name(setting.info, static_cast<std::size_t>(value));
    } else {
      stored = value;
    }
  }

  /// Sets a value as it was typed after its flag, or adds it to a list. Throws UsageError if it does not suit the row.
  void assign(const SettingInfo& info, std::string_view text);
  void erase(std::initializer_list<SettingName> names);

  /// Takes from `earlier` what is not chosen here, but no rival of a choice: no other budget or kind of data.
  void inherit(Choices earlier);
  /// Each choice in that role that departs from `earlier`, as "--width was 128 and is now 256".
  std::vector<std::string> changes(const Choices& earlier, Role role) const;
  /// Throws UsageError, as "--NAME WHY", for a choice that the task does not take.
  void refuse_all_but(Tasks task, std::string_view why) const;

  /// A JSON object with the flags' names as keys. Throws UsageError, with `origin` as the name of the text.
  static Choices from_json(std::string_view json, std::string_view origin);
  /// Leaves out the settings that are about one call.
  std::string to_json() const;

  /// These flags over the file that `--config` names, with shorthands such as `--preset` spelled out and paths
  /// absolute.
  Choices with_config_file() const;
  /// Shorthands such as `--layers` stand for both stacks. This removes what they say of the encoder.
  void keep_to_decoder();

 private:
  static std::size_t choice_number(const SettingInfo& info, std::string_view name);
  static std::string choice_name(const SettingInfo& info, std::size_t number);
  void spell_out();

  std::map<const SettingInfo*, Value> values_;
};

/// Gives each setting its value, the user's or else a default, and keeps a record from which the run can be repeated.
class Resolver {
 public:
  explicit Resolver(const Choices& choices) : given(choices), in_force_(choices) {}

  template <class T>
  void operator()(T& result, std::type_identity_t<Setting<T>> setting, const auto& fallback) {
    result = given.get(setting).value_or(static_cast<T>(fallback));
    record(setting, result);
  }

  /// For a value that does not simply follow from a choice or a default.
  template <class T>
  void record(std::type_identity_t<Setting<T>> setting, const T& value) {
    in_force_.set(setting, value);
  }

  /// The choices and the defaults so far: what `settings.json` and checkpoints hold.
  const Choices& in_force() const { return in_force_; }

  const Choices given;

 private:
  Choices in_force_;
};

}  // namespace heed
