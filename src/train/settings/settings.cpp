#include "train/settings/settings.hpp"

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
#include "train/settings/model_settings.hpp"

namespace heed {
namespace {

/// Calls `visit(info, member)` for each setting.
template <class Visit>
void for_each_setting(const Visit& visit) {
  for (const SettingGroup& group : setting_table()) {
    for (const SettingInfo& info : group.settings) std::visit([&](auto member) { visit(info, member); }, info.member);
  }
}

void read_value(std::string& value, const SettingInfo& info, std::string_view text) {
  if (info.has_choices()) check_choice(info.name, text, info.value);
  if (text.empty()) refuse_value(info.name, info.value, text);
  value = text;
}

void read_value(std::vector<std::string>& values, const SettingInfo& info, std::string_view text) {
  read_value(values.emplace_back(), info, text);
}

void read_value(bool& value, const SettingInfo& info, std::string_view text) {
  if (text != "true" && text != "false") refuse_value(info.name, "true or false", text);
  value = text == "true";
}

void read_value(std::int64_t& value, const SettingInfo& info, std::string_view text) {
  value = checked_integer(info.name, text, info.least, info.most);
}

void read_value(double& value, const SettingInfo& info, std::string_view text) {
  value = checked_number(info.name, text, info.least, info.most);
}

/// JSON holds just UTF-8, so a path that is not stands there as a URL.
constexpr std::string_view file_scheme = "file://";

bool is_path(const SettingInfo& info) { return info.value == "FILE" || info.value == "DIR" || info.value == "MODEL"; }

Json to_setting_json(const SettingInfo&, const auto& value) { return value; }
Json to_setting_json(const SettingInfo& info, const std::string& text) {
  if (!is_path(info) || Json::parse(compact_json(Json(text))) == text) return text;
  std::string url(file_scheme);
  for (const unsigned char c : text)
    url += c == '%' || c > '~' ? fmt::format("%{:02X}", c) : std::string(1, static_cast<char>(c));
  return url;
}

Json to_setting_json(const SettingInfo& info, const std::vector<std::string>& texts) {
  Json list = Json::array();
  for (const std::string& text : texts) list.push_back(to_setting_json(info, text));
  return list;
}

/// As it would follow its flag.
std::string as_typed(const SettingInfo& info, const Json& value) {
  if (value.is_number_float() && std::trunc(value.get<double>()) == value)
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

void assign_key(TrainSettings& settings, std::string key, const Json& value) {
  std::replace(key.begin(), key.end(), '_', '-');
  std::vector<std::string> names;
  for_each_setting([&](const SettingInfo& info, auto) {
    if (info.name == "config") return;
    names.emplace_back(info.name);
    if (info.name != key || value.is_null()) return;
    if (value.is_array() && !info.is_list())
      throw UsageError(fmt::format("'{}' takes one value, and never a list", key));
    for (const Json& each : value) assign(settings, info, as_typed(info, each));
  });
  if (std::ranges::find(names, key) != names.end()) return;
  const std::string hint = suggestion(key, names);
  throw UsageError(
      fmt::format("'{}' is not a setting{}", printable(key), hint.empty() ? "; see heed train --help" : hint));
}

/// Makes a layer of choices stand alone, so that it means the same in any folder and over any other layer.
void spell_out(TrainSettings& settings) {
  if (settings.tokenizer) {
    suggest(settings.source_tokenizer, *settings.tokenizer);
    suggest(settings.target_tokenizer, *settings.tokenizer);
  }
  if (settings.layers) {
    suggest(settings.encoder_layers, *settings.layers);
    suggest(settings.decoder_layers, *settings.layers);
  }
  if (settings.preset) suggest_sizes(settings, preset(*settings.preset));
  const auto make_absolute = [](std::string& path) {
    if (std::error_code unreadable; std::filesystem::exists(path, unreadable)) path = std::filesystem::absolute(path);
  };
  for (TrainSettings::List* paths : {&settings.text, &settings.valid_text})
    if (*paths) std::ranges::for_each(**paths, make_absolute);
  for (TrainSettings::Text* path : {&settings.source, &settings.target, &settings.data, &settings.valid_source,
                                    &settings.valid_target, &settings.valid_data, &settings.init}) {
    if (*path) make_absolute(**path);
  }
}

void check_files(const TrainSettings::Text& source, const TrainSettings::Text& target, const TrainSettings::Text& data,
                 std::string_view prefix) {
  if (data && (source || target)) {
    throw UsageError(fmt::format("give either --{0}data, or --{0}source and --{0}target", prefix));
  }
  if (source.has_value() != target.has_value()) {
    throw UsageError(fmt::format("--{0}source and --{0}target go together; for a table, use --{0}data", prefix));
  }
}

void refuse_any_of(const TrainSettings& settings, std::initializer_list<std::string_view> names, std::string_view why) {
  for_each_setting([&](const SettingInfo& info, auto member) {
    if (settings.*member && std::ranges::count(names, info.name) > 0)
      throw UsageError(fmt::format("--{} {}", info.name, why));
  });
}

void check_budget(const TrainSettings& settings) {
  if (int{settings.steps.has_value()} + int{settings.epochs.has_value()} + int{settings.minutes.has_value()} > 1) {
    throw UsageError("give just one of --steps, --epochs and --minutes");
  }
}

}  // namespace

void assign(TrainSettings& settings, const SettingInfo& info, std::string_view text) {
  std::visit(
      [&](auto member) {
        read_value(settings.*member ? *(settings.*member) : (settings.*member).emplace(), info, text);
      },
      info.member);
}

TrainSettings parse_settings(std::string_view json, std::string_view origin) {
  const auto flat = [](int depth, Json::parse_event_t event, const Json&) {
    if ((depth > 0 && event == Json::parse_event_t::object_start) ||
        (depth > 1 && event == Json::parse_event_t::array_start))
      throw UsageError("a setting is a string, a number, true, false or a list of files, and never an object");
    return true;
  };
  try {
    const Json object = Json::parse(json, flat);
    if (!object.is_object()) throw UsageError(R"(settings are one JSON object, such as {"epochs": 30})");
    TrainSettings settings;
    for (const auto& [key, value] : object.items()) assign_key(settings, key, value);
    return settings;
  } catch (const Json::exception& fault) {
    const std::string_view cause = fault.what();  // it starts with an identifier in brackets
    throw UsageError(fmt::format(R"({}: {}; settings are JSON, such as {{"epochs": 30}})", origin,
                                 printable(cause.substr(cause.find(' ') + 1))));
  } catch (const std::exception& fault) {
    throw UsageError(fmt::format("{}: {}", origin, printable(fault.what())));
  }
}

std::string settings_json(const TrainSettings& settings) {
  Json object = Json::object();
  for_each_setting([&](const SettingInfo& info, auto member) {
    if (info.role != Role::call && settings.*member)
      object[std::string(info.name)] = to_setting_json(info, *(settings.*member));
  });
  return pretty_json(object);
}

void complete_saved(TrainSettings& saved) {
  if (!saved.text) {
    for (auto* later : {&saved.token_dropout, &saved.r_drop, &saved.bidirectional}) suggest(*later, 0);
  }
  if (saved.optimizer) return;
  saved.optimizer = "adamw";
  if (!saved.init) suggest(saved.blocks, "original");
  suggest(saved.precision, "float32");
}

TrainSettings with_config_file(TrainSettings flags) {
  spell_out(flags);
  if (flags.config) {
    TrainSettings file = parse_settings(read_file(*flags.config, 1 << 20), *flags.config);
    spell_out(file);
    const bool is_saved = file.learning_rate && file.beta2 && file.log_every && file.save_every;
    if (is_saved) complete_saved(file);
    if (file.text || flags.text) keep_to_decoder(file), keep_to_decoder(flags);
    inherit(flags, std::move(file));
  }
  return flags;
}

void inherit(TrainSettings& settings, TrainSettings earlier) {
  if (settings.steps || settings.epochs || settings.minutes) {
    earlier.steps = earlier.epochs = std::nullopt;
    earlier.minutes.reset();
  }
  if (settings.source || settings.target) earlier.data.reset();
  if (settings.data) earlier.source = earlier.target = std::nullopt;
  if (settings.valid_source || settings.valid_target) earlier.valid_data.reset();
  if (settings.valid_data) earlier.valid_source = earlier.valid_target = std::nullopt;
  if (settings.source || settings.data) earlier.demo.reset();
  if (!settings.text && !earlier.text && !settings.data && !earlier.data && !settings.valid_data && !earlier.valid_data)
    earlier.columns.reset();
  for_each_setting([&](const SettingInfo&, auto member) {
    if (!(settings.*member)) std::swap(settings.*member, earlier.*member);
  });
}

std::vector<std::string> changes(const TrainSettings& settings, const TrainSettings& earlier, Role role) {
  std::vector<std::string> found;
  for_each_setting([&](const SettingInfo& info, auto member) {
    const auto& now = settings.*member;
    const auto& before = earlier.*member;
    if (info.role != role || !now || now == before) return;
    if (!before && info.value.empty() && fmt::format("{}", *now) == "false") return;
    const std::string was = before ? fmt::format("{}", *before) : "not set";
    found.push_back(printable(fmt::format("--{} was {} and is now {}", info.name, was, *now)));
  });
  return found;
}

void keep_to_decoder(TrainSettings& settings) {
  if (settings.source_tokenizer == settings.target_tokenizer) settings.source_tokenizer.reset();
  if (settings.layers || settings.preset) settings.encoder_layers.reset();
}

void check_for_text(TrainSettings& settings) {
  keep_to_decoder(settings);
  refuse_any_of(settings, {"max-length"}, "is for translation; a language model has a --context");
  refuse_any_of(settings, {"source",         "target",         "data",
                           "prefix",         "valid-source",   "valid-target",
                           "valid-data",     "demo",           "source-tokenizer",
                           "vocab-sample",   "min-frequency",  "vocab-from-valid",
                           "separate-vocab", "encoder-layers", "blocks",
                           "norm",           "activation",     "separate-embeddings",
                           "bleu-tokenize",  "token-dropout",  "r-drop",
                           "bidirectional"},
                "is for translation, and does not go with --text");
  if (settings.keep == "bleu" || settings.keep == "exact") throw UsageError("with --text, --keep is loss or last");
  if (settings.valid_text) refuse_any_of(settings, {"holdout"}, "does not go with --valid-text");
  check_budget(settings);
}

void check_for_pairs(const TrainSettings& settings) {
  refuse_any_of(settings, {"valid-text", "context", "kv-heads"}, "is for a language model, which needs --text");
  check_files(settings.source, settings.target, settings.data, "");
  check_files(settings.valid_source, settings.valid_target, settings.valid_data, "valid-");
  const bool has_data = settings.source || settings.data;
  if (settings.demo.value_or(false)) {
    if (has_data || settings.valid_source || settings.valid_data) {
      throw UsageError("--demo makes its own data; leave out either it or the files");
    }
  } else if (!has_data && settings.resume.value_or(false)) {
    throw UsageError("there is no checkpoint in --out to resume; to start afresh, name the data as well");
  } else if (!has_data) {
    throw UsageError("there is nothing to train on; give --source and --target, or --data, or --text, or try --demo");
  }
  if (settings.columns && !settings.data && !settings.valid_data) {
    throw UsageError("--columns picks from a table; give one with --data");
  }
  check_budget(settings);
}

}  // namespace heed
