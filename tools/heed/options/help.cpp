#include "options/help.hpp"

#include <algorithm>
#include <sstream>
#include <utility>

#include <fmt/core.h>

#include "render/captions.hpp"

namespace heed::cli {
namespace {

/// `lead`, then `text` broken at spaces, with all its lines starting in column `indent`.
std::string hanging(std::string lead, std::string_view text, int indent, int columns) {
  std::string out;
  if (indent > 0 && std::ssize(lead) + 2 > indent) out = std::exchange(lead, "") + "\n";
  for (const std::string& line : inspect::wrapped(text, std::clamp(columns, indent + 20, 110) - indent)) {
    out += fmt::format("{:{}}{}\n", std::exchange(lead, ""), indent, line);
  }
  return out;
}

std::string describe(const Option& option, int columns) {
  const std::string lead = "  " + names_of(option) + (option.placeholder.empty() ? "" : " " + option.placeholder);
  return hanging(lead, meaning_of(option), 26, columns);
}

std::string describe(std::span<const Example> examples) {
  std::string out = examples.empty() ? "" : "\nExamples:\n";
  for (const Example& example : examples) out += fmt::format("  # {}\n  {}\n", example.comment, example.line);
  return out;
}

}  // namespace

std::vector<std::string> general_usage() { return {"COMMAND [OPTIONS]", "help [COMMAND]", "--version"}; }

std::vector<Example> general_examples() {
  return {
      {"Train a small model on synthetic sentences", "heed train --demo --out demo"},
      {"Train a language model on your text", "heed train --text book.txt --minutes 3 --out writer"},
      {"Download a published model", "heed pull openai-community/gpt2"},
      {"Continue a prompt with it", "heed generate --model openai-community/gpt2 \"Once upon a time\""},
      {"See its attention", "heed attend --model openai-community/gpt2 \"The cat sat on the mat\""},
      {"Fine-tune a classifier on a table",
       "heed train --init distilbert-base-uncased --data tickets.csv --out router"},
  };
}

std::vector<std::string> paragraphs_of(const Command& command) {
  std::vector<std::string> paragraphs;
  std::istringstream description(command.description);
  for (std::string line; std::getline(description, line);) paragraphs.push_back(line);
  return paragraphs;
}

std::string names_of(const Option& option) {
  return (option.letter == 0 ? "--" : fmt::format("-{}, --", option.letter)) + option.name;
}

std::string meaning_of(const Option& option) {
  const std::string fallback = option.fallback.value_or("");
  return option.help + (fallback.empty() ? "" : " (default: " + fallback + ")");
}

std::vector<OptionGroup> option_groups(const Command& command) {
  std::vector<OptionGroup> groups;
  for (const Option& option : command.options) {
    if (groups.empty() || !option.heading.empty())
      groups.push_back({option.heading.empty() ? "Options" : option.heading, {}});
    groups.back().options.push_back(option);
  }
  return groups;
}

std::string overview(std::span<const Command> commands, int columns) {
  std::string out = hanging("", fmt::format("{}.", purpose), 0, columns) + "\nUsage:\n";
  for (const std::string& usage : general_usage()) out += fmt::format("  heed {}\n", usage);
  out += "\nCommands:\n";
  for (const Command& command : commands) out += hanging("  " + command.name, command.summary, 14, columns);
  return out + describe(general_examples());
}

std::string help(const Command& command, int columns) {
  std::string out = hanging("", command.summary + ".", 0, columns) + "\nUsage:\n";
  for (const std::string& usage : command.usage) out += fmt::format("  heed {} {}\n", command.name, usage);
  for (const std::string& paragraph : paragraphs_of(command)) out += "\n" + hanging("", paragraph, 0, columns);
  for (const OptionGroup& group : option_groups(command)) {
    out += fmt::format("\n{}:\n", group.heading);
    for (const Option& option : group.options) out += describe(option, columns);
  }
  return out + describe(command.examples);
}

}  // namespace heed::cli
