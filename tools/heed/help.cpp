#include "help.hpp"

#include <algorithm>
#include <utility>

#include <fmt/core.h>

namespace heed::cli {
namespace {

/// `lead`, then `text` broken at spaces, with all its lines starting in column `indent`.
std::string wrapped(std::string lead, std::string_view text, std::size_t indent, int columns) {
  const std::size_t width = std::max<std::size_t>(std::min(columns, 110), indent + 20) - indent;
  std::string out;
  if (indent > 0 && lead.size() + 2 > indent) out = std::exchange(lead, "") + "\n";
  while (!text.empty()) {
    std::size_t end = std::min(text.find('\n'), text.size());
    if (end > width)
      end = std::min({end, text.rfind(' ', width) == text.npos ? text.find(' ') : text.rfind(' ', width)});
    out += fmt::format("{:{}}{}\n", std::exchange(lead, ""), indent, text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return out;
}

std::string describe(const Option& option, int columns) {
  std::string lead =
      fmt::format("  {}--{}", option.letter == 0 ? "" : fmt::format("-{}, ", option.letter), option.name);
  if (!option.placeholder.empty()) lead += " " + option.placeholder;
  const std::string fallback = option.fallback.value_or("");
  return wrapped(lead, option.help + (fallback.empty() ? "" : " (default: " + fallback + ")"), 26, columns);
}

std::string describe(std::span<const Example> examples) {
  std::string out = examples.empty() ? "" : "\nExamples:\n";
  for (const Example& example : examples) out += fmt::format("  # {}\n  {}\n", example.comment, example.line);
  return out;
}

}  // namespace

std::string overview(std::span<const Command> commands, int columns) {
  std::string out = wrapped("", "Train a Transformer, translate with it, and look at its attention.", 0, columns);
  out += "\nUsage:\n  heed COMMAND [OPTIONS]\n  heed help [COMMAND]\n  heed --version\n\nCommands:\n";
  for (const Command& command : commands) out += wrapped("  " + command.name, command.summary, 14, columns);
  return out + describe(std::vector<Example>{
                   {"Train a small model on synthetic sentences", "heed train --demo --out demo"},
                   {"Train on your own parallel files", "heed train --source train.en --target train.de --out en-de"},
                   {"Translate a file", "heed translate --model en-de --input test.en > test.de"},
                   {"See what the model looked at", "heed attend --model en-de \"A dog runs on the beach.\""},
               });
}

std::string help(const Command& command, int columns) {
  std::string out = wrapped("", command.summary + ".", 0, columns) + "\nUsage:\n";
  for (const std::string& usage : command.usage) out += fmt::format("  heed {} {}\n", command.name, usage);
  if (!command.description.empty()) out += "\n" + wrapped("", command.description, 0, columns);
  for (const Option& option : command.options) {
    if (!option.heading.empty() || &option == &command.options.front()) {
      out += fmt::format("\n{}:\n", option.heading.empty() ? "Options" : option.heading);
    }
    out += describe(option, columns);
  }
  return out + describe(command.examples);
}

}  // namespace heed::cli
