#include "train/settings/choices.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <nlohmann/json.hpp>

#include <heed/error.hpp>

#include "support/files.hpp"
#include "support/json.hpp"
#include "support/option_values.hpp"
#include "support/printable.hpp"
#include "support/suggest.hpp"
#include "support/utf8.hpp"
#include "train/settings/model_settings.hpp"

namespace heed {
namespace {

using TextList = std::vector<std::string>;

std::vector<const SettingInfo*> all_settings() {
  std::vector<const SettingInfo*> all;
  for (const SettingGroup& group : setting_table) {
    for (const SettingInfo& info : group.settings) all.push_back(&info);
  }
  return all;
}

bool is_path(const SettingInfo& info) { return info.value == "FILE" || info.value == "DIR" || info.value == "MODEL"; }

/// The paths among a setting's values.
std::span<std::string> paths_in(const SettingInfo& info, Choices::Value& value) {
  if (!is_path(info)) return {};
  if (auto* list = std::get_if<TextList>(&value)) return *list;
  return {&std::get<std::string>(value), 1};
}

/// JSON holds just UTF-8, so a path that is not stands there as a URL.
constexpr std::string_view file_scheme = "file://";

std::string as_url(std::string_view path) {
  std::string url(file_scheme);
  for (const unsigned char c : path)
    url += c == '%' || c > '~' ? fmt::format("%{:02X}", c) : std::string(1, static_cast<char>(c));
  return url;
}

/// A value from a file, as it would follow its flag.
std::string as_typed(const SettingInfo& info, const Json& value) {
  if (value.is_number_float() && std::trunc(value.get<double>()) == value.get<double>())
    return fmt::format("{:.0f}", value.get<double>());
  if (!value.is_string()) return compact_json(value);
  auto text = value.get<std::string>();
  if (!is_path(info) || !text.starts_with(file_scheme)) return text;
  std::string path;
  for (std::size_t i = file_scheme.size(); i < text.size(); ++i) {
    unsigned char byte = text[i];
    if (byte == '%' && i + 2 < text.size() && std::from_chars(&text[i + 1], &text[i + 3], byte, 16).ec == std::errc())
      i += 2;
    path += static_cast<char>(byte);
  }
  return path;
}

const SettingInfo& setting_for_key(std::string key) {
  std::ranges::replace(key, '_', '-');
  TextList names;
  for (const SettingInfo* info : all_settings()) {
    if (info->name == "config") continue;
    if (info->name == key) return *info;
    names.emplace_back(info->name);
  }
  const std::string hint = suggestion(key, names);
  throw UsageError(
      fmt::format("'{}' is not a setting{}", printable(key), hint.empty() ? "; see heed train --help" : hint));
}

std::string shown_value(const Choices::Value& value) {
  return std::visit([](const auto& each) { return fmt::format("{}", each); }, value);
}

}  // namespace

std::size_t Choices::choice_number(const SettingInfo& info, std::string_view name) {
  const TextList names = choices_in(info.value);
  return std::ranges::find(names, name) - names.begin();
}

std::string Choices::choice_name(const SettingInfo& info, std::size_t number) {
  return choices_in(info.value).at(number);
}

bool Choices::has_any(std::initializer_list<SettingName> names) const {
  return std::ranges::any_of(names, [&](SettingName name) { return has(name); });
}

void Choices::erase(std::initializer_list<SettingName> names) {
  for (const SettingName name : names) values_.erase(&name.info);
}

void Choices::assign(const SettingInfo& info, std::string_view text) {
  if (info.type == SettingType::flag) {
    if (text != "true" && text != "false") refuse_value(info.name, "true or false", text);
    values_[&info] = text == "true";
  } else if (info.type == SettingType::integer) {
    values_[&info] = checked_integer(info.name, text, info.least, info.most);
  } else if (info.type == SettingType::number) {
    values_[&info] = checked_number(info.name, text, info.least, info.most);
  } else {
    if (info.has_choices()) check_choice(info.name, text, info.value);
    if (text.empty()) refuse_value(info.name, info.value, text);
    if (info.type == SettingType::text) {
      values_[&info] = std::string(text);
    } else {
      std::get<TextList>(values_.try_emplace(&info, TextList()).first->second).emplace_back(text);
    }
  }
}

Choices Choices::from_json(std::string_view json, std::string_view origin) {
  const auto flat = [](int depth, Json::parse_event_t event, const Json&) {
    if ((depth > 0 && event == Json::parse_event_t::object_start) ||
        (depth > 1 && event == Json::parse_event_t::array_start))
      throw UsageError("a setting is a string, a number, true, false or a list of files, and never an object");
    return true;
  };
  try {
    const Json object = Json::parse(json, flat);
    if (!object.is_object()) throw UsageError(R"(settings are one JSON object, such as {"epochs": 30})");
    Choices choices;
    for (const auto& [key, value] : object.items()) {
      const SettingInfo& info = setting_for_key(key);
      if (value.is_array() && info.type != SettingType::list)
        throw UsageError(fmt::format("'{}' takes one value, and never a list", info.name));
      // A single value counts as a list of one here, and null as an empty list.
      for (const Json& each : value) choices.assign(info, as_typed(info, each));
    }
    return choices;
  } catch (const Json::exception& fault) {
    const std::string_view cause = fault.what();  // it starts with an identifier in brackets
    throw UsageError(fmt::format(R"({}: {}; settings are JSON, such as {{"epochs": 30}})", origin,
                                 printable(cause.substr(cause.find(' ') + 1))));
  } catch (const std::exception& fault) {
    throw UsageError(fmt::format("{}: {}", origin, printable(fault.what())));
  }
}

std::string Choices::to_json() const {
  Json object = Json::object();
  for (const SettingInfo* info : all_settings()) {
    if (info->role == Role::call || !values_.contains(info)) continue;
    Value value = values_.at(info);
    for (std::string& path : paths_in(*info, value)) {
      if (!is_utf8(path)) path = as_url(path);
    }
    // A lone table stays a string, as scripts that read these files expect.
    if (info->name.ends_with("data") && std::get<TextList>(value).size() == 1)
      value = std::string(std::get<TextList>(value)[0]);
    std::visit([&](const auto& each) { object[std::string(info->name)] = each; }, value);
  }
  return pretty_json(object);
}

/// Makes these choices mean the same in any working directory, and over any other choices.
void Choices::spell_out() {
  const auto spell = [&](SettingName shorthand, std::initializer_list<SettingName> names) {
    if (!has(shorthand)) return;
    for (const SettingName name : names) values_.try_emplace(&name.info, values_.at(&shorthand.info));
  };
  spell("tokenizer", {"source-tokenizer", "target-tokenizer"});
  spell("layers", {"encoder-layers", "decoder-layers"});
  if (const auto name = get<std::string>("preset")) values_.merge(sizes_of(preset(*name)).values_);
  for (auto& [info, value] : values_) {
    if (info->role == Role::call) continue;
    for (std::string& path : paths_in(*info, value)) {
      if (std::error_code unreadable; std::filesystem::exists(path, unreadable)) path = std::filesystem::absolute(path);
    }
  }
}

Choices Choices::with_config_file() const {
  Choices flags = *this;
  Choices file;
  if (const auto path = get<std::string>("config")) file = from_json(read_file(*path, 1 << 20), *path);
  const bool one_stack = flags.has("text") || file.has("text");
  for (Choices* each : {&flags, &file}) {
    each->spell_out();
    if (one_stack) each->keep_to_decoder();
  }
  flags.inherit(std::move(file));
  return flags;
}

void Choices::keep_to_decoder() {
  if (get<std::string>("source-tokenizer") == get<std::string>("target-tokenizer")) erase({"source-tokenizer"});
  if (has_any({"layers", "preset"})) erase({"encoder-layers"});
}

void Choices::inherit(Choices earlier) {
  if (has_any({"steps", "epochs", "minutes"})) earlier.erase({"steps", "epochs", "minutes"});
  if (has_any({"source", "target"})) earlier.erase({"data"});
  if (has("data")) earlier.erase({"source", "target"});
  if (has_any({"valid-source", "valid-target"})) earlier.erase({"valid-data"});
  if (has("valid-data")) earlier.erase({"valid-source", "valid-target"});
  if (has_any({"source", "data"})) earlier.erase({"demo"});
  const std::initializer_list<SettingName> tables = {"text", "data", "valid-data"};
  if (!has_any(tables) && !earlier.has_any(tables)) earlier.erase({"columns"});
  values_.merge(earlier.values_);
}

std::vector<std::string> Choices::changes(const Choices& earlier, Role role) const {
  TextList found;
  for (const SettingInfo* info : all_settings()) {
    if (info->role != role || !values_.contains(info)) continue;
    const Value& now = values_.at(info);
    const bool was_set = earlier.values_.contains(info);
    if (now == (was_set ? earlier.values_.at(info) : Value(false))) continue;
    const std::string was = was_set ? shown_value(earlier.values_.at(info)) : "not set";
    found.push_back(printable(fmt::format("--{} was {} and is now {}", info->name, was, shown_value(now))));
  }
  return found;
}

void Choices::refuse_all_but(Tasks task, std::string_view why) const {
  for (const SettingInfo* info : all_settings()) {
    if ((info->tasks & task) == 0 && values_.contains(info)) throw UsageError(fmt::format("--{} {}", info->name, why));
  }
}

}  // namespace heed
