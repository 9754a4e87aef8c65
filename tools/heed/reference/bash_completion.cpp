#include <fmt/format.h>

#include "completion.hpp"

namespace heed::cli {
namespace {

// File names are left to readline, which knows how to quote them and to expand a tilde.
constexpr std::string_view bash_function = R"sh(
_heed() {
  local word=$2 at=$COMP_CWORD command=${COMP_WORDS[1]} commands options operands offered=''
  local -A takes=()
  _heed_describe "$command"

  # bash makes three words of --option=value.
  [[ ${COMP_WORDS[at - 1]} != = ]] || at=$((at - 1))
  local option=${COMP_WORDS[at - 1]}

  if ((at == 1)); then
    offered="$commands help"
    [[ $word != -* ]] || offered='--help --version'
  elif [[ $command == help ]]; then
    ((at > 2)) || offered=$commands
  elif [[ " ${COMP_WORDS[*]:0:at} " == *' -- '* ]]; then
    offered=''
  elif [[ $option == -* && ${takes[$option]+set} ]]; then
    case ${takes[$option]} in
      FILE) compopt -o default ;;
      DIR) compopt -o dirnames ;;
      MODEL)
        # Beside a name from the cache, folders go in as words: readline would show owner/name as just name.
        mapfile -t COMPREPLY < <(compgen -W "$("${1/#\~\//$HOME/}" pull --list 2>/dev/null)" -- "$word")
        ((${#COMPREPLY[@]})) && mapfile -t -O ${#COMPREPLY[@]} COMPREPLY < <(compgen -d -S / -- "$word")
        compopt -o dirnames
        return
        ;;
      *) offered=${takes[$option]} ;;
    esac
  elif [[ $word != -* && $operands ]]; then
    ((at > 2)) || offered=$operands
  elif [[ $word == "${COMP_WORDS[COMP_CWORD]}" ]]; then
    offered=$options
  fi
  mapfile -t COMPREPLY < <(compgen -W "$offered" -- "$word")
}

complete -F _heed heed
)sh";

std::string bash_value(const Option& option) {
  switch (option.takes) {
    case Takes::file:
      return "FILE";
    case Takes::folder:
      return "DIR";
    case Takes::model:
      return "MODEL";
    default:
      return fmt::format("'{}'", fmt::join(option.choices, " "));
  }
}

std::string bash_case(const Command& command) {
  std::vector<std::string> names;
  std::string takes;
  for (const Option& option : command.options) {
    names.push_back("--" + option.name);
    if (option.takes == Takes::nothing) continue;
    takes += fmt::format("        [--{}]={}\n", option.name, bash_value(option));
    if (option.letter != 0) takes += fmt::format("        [-{}]={}\n", option.letter, bash_value(option));
  }
  return fmt::format("    {})\n      options='{}'\n      operands='{}'\n      takes=(\n{}      )\n      ;;\n",
                     command.name, fmt::join(names, " "), fmt::join(command.operand_choices, " "), takes);
}

}  // namespace

std::string bash_completion(std::span<const Command> commands) {
  std::vector<std::string> names;
  std::string cases;
  for (const Command& command : commands) {
    names.push_back(command.name);
    cases += bash_case(command);
  }
  return fmt::format(
      "# Made by `heed completion bash`.\n\n"
      "_heed_describe() {{\n  commands='{}' options='' operands=''\n  case $1 in\n{}  esac\n}}\n{}",
      fmt::join(names, " "), cases, bash_function);
}

}  // namespace heed::cli
