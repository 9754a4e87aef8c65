// docs/cli.md, against what --help prints. shells.py tries the man page and the completion scripts.
#include "catch.hpp"
#include "run_heed.hpp"
#include "scratch.hpp"

using namespace heed::test;

namespace {

/// Without white space, and the marks by which Markdown sets text off.
std::string bare(std::string text) {
  std::erase_if(text, [](char c) { return std::string_view(" \n`|\\").find(c) != std::string_view::npos; });
  return text;
}

std::string section(const std::string& page, const std::string& heading) {
  const std::size_t start = page.find("\n## " + heading + "\n");
  REQUIRE(start != std::string::npos);
  return page.substr(start, page.find("\n## ", start + 1) - start);
}

}  // namespace

TEST_CASE("docs/cli.md is up to date") {
  INFO("to bring it up to date, run: ninja -C build update-cli-docs");
  const bool is_current = slurp("../docs/cli.md") == run_heed({"manual", "--format", "markdown"}).out;
  CHECK(is_current);
}

TEST_CASE("every line of a command's help is in its section of docs/cli.md") {
  const std::string page = slurp("../docs/cli.md");
  for (const std::string& name : command_names()) {
    const std::string documented = bare(section(page, "heed " + name) + section(page, "Description"));
    for (const std::string& line : lines_of(run_heed({name, "--help"}).out)) {
      const bool is_heading = line.ends_with(':') && !line.starts_with(' ');
      if (!is_heading) CHECK_THAT(documented, ContainsSubstring(bare(line)));
    }
  }
}

TEST_CASE("completion needs the name of one shell that it knows") {
  const auto call = GENERATE(std::vector<std::string>{"completion"}, std::vector<std::string>{"completion", "fish"},
                             std::vector<std::string>{"completion", "bash", "zsh"});
  const Outcome outcome = run_heed(call);
  CHECK(outcome.status == 2);
  CHECK_THAT(outcome.err, ContainsSubstring("bash or zsh"));
}
