#include <algorithm>
#include <stdexcept>

#include <fmt/core.h>

#include <heed/error.hpp>

#include "options/command.hpp"
#include "options/scan_words.hpp"
#include "support/option_values.hpp"
#include "support/suggest.hpp"

namespace heed::cli {
namespace {

const Option* find_option(const Command& command, std::string_view name) {
  const auto found = std::find_if(command.options.begin(), command.options.end(),
                                  [&](const Option& option) { return option.name == name; });
  return found == command.options.end() ? nullptr : &*found;
}

[[noreturn]] void refuse_unknown(const Command& command, std::string_view word) {
  std::vector<std::string> names;
  names.reserve(command.options.size());
  for (const Option& option : command.options) names.push_back("--" + option.name);
  const std::string hint = suggestion(word, names);
  throw UsageError(fmt::format("{} has no option {}{}", command.name, word,
                               hint.empty() ? fmt::format("; see heed {} --help", command.name) : hint));
}

[[noreturn]] void refuse_missing(const Command& command, const Option& option) {
  throw UsageError(
      fmt::format("{0} needs --{1} {2}; see heed {0} --help", command.name, option.name, option.placeholder));
}

/// A line of dialogue ("- Hello") or a negative number is an operand.
bool looks_like_option(std::string_view word) {
  const std::string_view name = word.substr(0, word.find('='));
  return name.size() > 1 && name[0] == '-' && (name[1] < '0' || name[1] > '9') && name.find(' ') == name.npos;
}

void check_value(const Option& option, const std::string& value) {
  switch (option.takes) {
    case Takes::nothing:
      if (value != "true" && value != "false") refuse_value(option.name, "no value", value);
      break;
    case Takes::text:
      break;
    case Takes::choice:
      check_choice(option.name, value, option.placeholder);
      break;
    case Takes::integer:
      checked_integer(option.name, value, option.lowest, option.highest);
      break;
    case Takes::number:
      checked_number(option.name, value, option.lowest, option.highest);
      break;
    default:
      if (value.empty()) refuse_value(option.name, "a name", value);
  }
}

}  // namespace

Arguments::Arguments(const Command& command, std::span<const std::string> words)
    : command_(&command), words_(words.begin(), words.end()) {
  const auto dashes = std::find(words.begin(), words.end(), "--");
  for (const std::string& word : std::span(words.begin(), dashes)) {
    // cxxopts would read -model as -m odel.
    if (word.starts_with('-') && declares(word.substr(1))) refuse_unknown(command, word);
  }
  const ScannedWords scanned = scan_words(command, {words.begin(), dashes});
  for (const auto& [name, value] : scanned.options) {
    if (value.starts_with("--") && find_option(command, value.substr(2)) != nullptr) {
      throw UsageError(fmt::format("--{} needs a value before {}", name, value));
    }
  }
  for (const std::string& word : scanned.others) {
    if (looks_like_option(word)) refuse_unknown(command, word.substr(0, word.find('=')));
    operands_.push_back(word);
  }
  if (dashes != words.end()) operands_.insert(operands_.end(), dashes + 1, words.end());
  for (const auto& [name, value] : scanned.options) {
    check_value(declared(name), value);
    values_[declared(name).name].push_back(value);
  }

  if (!command.takes_operands && !operands_.empty()) {
    const std::string advice = declares("model") && !has("model") ? "if it is the model, put --model before it"
                                                                  : fmt::format("see heed {} --help", command.name);
    throw UsageError(fmt::format("'{}' belongs to no option of {}; {}", operands_[0], command.name, advice));
  }
  for (const Option& option : command.options) {
    refuse_if_repeated(option);
    if (option.is_required && !has(option.name)) refuse_missing(command, option);
  }
}

const Option& Arguments::declared(std::string_view name) const {
  const Option* option = find_option(*command_, name);
  if (option == nullptr) throw std::logic_error(fmt::format("{} does not declare --{}", command_->name, name));
  return *option;
}

void Arguments::refuse_if_repeated(const Option& option) const {
  if (option.takes == Takes::nothing || option.is_repeatable || all(option.name).size() < 2) return;
  const bool could_join = option.takes == Takes::model && declares("ensemble");
  if (could_join && is_ensemble()) return;
  throw UsageError(fmt::format("--{} takes one value and is given more than once; leave all but one out{}", option.name,
                               could_join ? ", or add --ensemble" : ""));
}

bool Arguments::declares(std::string_view name) const { return find_option(*command_, name) != nullptr; }

bool Arguments::has(std::string_view name) const {
  const bool is_flag = declared(name).takes == Takes::nothing;
  const auto found = values_.find(name);
  return found != values_.end() && (!is_flag || found->second.back() == "true");
}

const std::string& Arguments::text(std::string_view name) const {
  const Option& option = declared(name);
  if (const auto found = values_.find(name); found != values_.end()) return found->second.back();
  if (!option.fallback) refuse_missing(*command_, option);
  return *option.fallback;
}

std::optional<std::string> Arguments::optional_text(std::string_view name) const {
  if (has(name)) return text(name);
  return declared(name).fallback;
}

std::vector<std::string> Arguments::all(std::string_view name) const {
  return has(name) ? values_.find(name)->second : std::vector<std::string>();
}

void Arguments::at_most_one_of(const std::vector<std::string_view>& names) const {
  std::string_view first;
  for (const std::string_view name : names) {
    if (!has(name)) continue;
    if (!first.empty()) throw UsageError(fmt::format("--{} and --{} cannot be used together", first, name));
    first = name;
  }
}

}  // namespace heed::cli
