#include <heed/error.hpp>

#include "options/command.hpp"
#include "output.hpp"
#include "reference/completion.hpp"

namespace heed::cli {
namespace {

void run_completion(const Arguments& arguments) {
  const std::string shell = arguments.operands().size() == 1 ? arguments.operands().front() : "";
  if (shell == "bash") return print(bash_completion(all_commands()));
  if (shell == "zsh") return print(zsh_completion(all_commands()));
  throw UsageError("name one shell, bash or zsh, as in: heed completion bash");
}

}  // namespace

Command completion_command() {
  return {.name = "completion",
          .summary = "Print the script that lets a shell complete heed's commands",
          .usage = {"bash|zsh"},
          .description =
              "The script completes commands, options, their choices, files, and models in folders or in the cache. "
              "An installed heed comes with both scripts.",
          .takes_operands = true,
          .operand_choices = {"bash", "zsh"},
          .examples = {{"In ~/.bashrc", "source <(heed completion bash)"},
                       {"In ~/.zshrc, after compinit", "source <(heed completion zsh)"}},
          .run = run_completion};
}

}  // namespace heed::cli
