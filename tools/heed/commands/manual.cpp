#include "options/command.hpp"
#include "output.hpp"
#include "reference/page.hpp"

namespace heed::cli {
namespace {

void run_manual(const Arguments& arguments) {
  const Page page = manual_page(all_commands());
  print(arguments.text("format") == "man" ? as_man_page(page) : as_markdown(page));
}

}  // namespace

Command manual_command() {
  return {.name = "manual",
          .summary = "Print the help of all commands as one page",
          .usage = {"[--format man|markdown]"},
          .options = {choice("format", {"man", "markdown"}, "The page's markup").by_default("man")},
          .examples = {{"Read the man page without installing it", "heed manual | man -l -"}},
          .run = run_manual};
}

}  // namespace heed::cli
