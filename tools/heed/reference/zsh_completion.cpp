#include <fmt/format.h>

#include "completion.hpp"
#include "escape.hpp"
#include "options/help.hpp"

namespace heed::cli {
namespace {

constexpr std::string_view zsh_script = R"sh(#compdef heed
# Made by `heed completion zsh`.

_heed_models() {{
  local -a cached=(${{(f)"$(_call_program models $heed pull --list 2>/dev/null)"}})
  _alternative 'directories:folder:_files -/' 'models:cached model:compadd -a cached'
}}

_heed() {{
  local heed=$words[1] curcontext=$curcontext
  local -a commands=(
{commands}  )
  if ((CURRENT == 2)); then
    commands+=('help:Print the help of a command')
    [[ $PREFIX != -* ]] || commands=('--help:Print the help' '--version:Print the version')
    _describe command commands
    return
  fi
  shift words
  ((CURRENT--))
  curcontext=${{curcontext%:*:*}}:heed-$words[1]:
  case $words[1] in
    help) ((CURRENT == 2)) && _describe command commands ;;
{cases}  esac
}}

if [[ $funcstack[1] == _heed ]]; then _heed "$@"; else compdef _heed heed; fi
)sh";

/// For the parts of a specification of `_arguments`.
std::string zsh_escaped(std::string_view text) { return with_backslashes(text, "\\[]:"); }

std::string zsh_action(const Option& option) {
  switch (option.takes) {
    case Takes::file:
      return "_files";
    case Takes::folder:
      return "_files -/";
    case Takes::model:
      return "_heed_models";
    default:
      return option.choices.empty() ? " " : fmt::format("({})", fmt::join(option.choices, " "));
  }
}

/// A specification for each of the option's names.
std::vector<std::string> zsh_specifications(const Option& option) {
  const bool is_flag = option.takes == Takes::nothing;
  std::string rest = fmt::format("[{}]", zsh_escaped(meaning_of(option)));
  if (!is_flag) rest += fmt::format(":{}:{}", zsh_escaped(option.placeholder), zsh_action(option));
  std::string lead = option.letter == 0 ? "" : fmt::format("(-{} --{})", option.letter, option.name);
  if (option.is_repeatable) lead = "*";
  std::vector specifications{fmt::format("{}--{}{}{}", lead, option.name, is_flag ? "" : "=", rest)};
  if (option.letter != 0) specifications.push_back(fmt::format("{}-{}{}", lead, option.letter, rest));
  return specifications;
}

std::string zsh_case(const Command& command) {
  std::string out = fmt::format("    {})\n      _arguments -S", command.name);
  const auto add = [&](const std::string& specification) { out += " \\\n        " + single_quoted(specification); };
  for (const Option& option : command.options) {
    for (const std::string& specification : zsh_specifications(option)) add(specification);
  }
  if (!command.operand_choices.empty()) {
    add(fmt::format(":operand:({})", fmt::join(command.operand_choices, " ")));
  } else if (command.takes_operands) {
    // With no action at all, zsh would show a message and stop completing the options.
    add("*:text:()");
  }
  return out + "\n      ;;\n";
}

}  // namespace

std::string zsh_completion(std::span<const Command> commands) {
  std::string list;
  std::string cases;
  for (const Command& command : commands) {
    list += fmt::format("    {}\n", single_quoted(command.name + ":" + command.summary));
    cases += zsh_case(command);
  }
  return fmt::format(zsh_script, fmt::arg("commands", list), fmt::arg("cases", cases));
}

}  // namespace heed::cli
