#include <filesystem>

#include "catch.hpp"
#include "run_heed.hpp"

using namespace heed::test;

TEST_CASE("every listed command has help with examples, --threads, and options that fit the terminal") {
  REQUIRE(run_heed({"--help"}).status == 0);
  for (const std::string& name : command_names()) {
    const Outcome help = run_heed({name, "--help"});
    CHECK(help.status == 0);
    CHECK_THAT(help.out, ContainsSubstring("--threads N") && ContainsSubstring("Examples:"));
    CHECK(run_heed({"help", name}).out == help.out);
    for (const std::string& text : lines_of(help.out)) {
      if (text.starts_with("  -") || text.starts_with("          ")) CHECK(text.size() <= 80);
    }
  }
}

TEST_CASE("--version names the program") { CHECK(run_heed({"--version"}).out.starts_with("heed 0.")); }

TEST_CASE("a wrong call gets one message and exit status 2") {
  struct Case {
    std::vector<std::string> arguments;
    std::string message;
  };
  const Case c = GENERATE(
      Case{{}, "name a command"}, Case{{"tarnslate"}, "did you mean translate?"},
      Case{{"help", "scor"}, "did you mean score?"},
      Case{{"--model", "m", "translate"}, "the command comes before --model"},
      Case{{"translate", "--modle", "m"}, "did you mean --model?"},
      Case{{"translate", "-m", "m", "--beam-size=3"}, "did you mean --beam?"},
      Case{{"translate", "-m", "m", "-beam", "3"}, "did you mean --beam?"},
      Case{{"translate", "hello"}, "translate needs --model"}, Case{{"translate", "--model"}, "--model needs a value"},
      Case{{"translate", "--model", "--beam", "2"}, "--model needs a value before --beam"},
      Case{{"translate", "--model="}, "--model takes a name"},
      Case{{"translate", "-m", "m", "--beam", "0"}, "from 1 to 1000, not '0'"},
      Case{{"translate", "-m", "m", "--beam", "2.5"}, "a whole number"},
      Case{{"translate", "-m", "m", "--threads", "99999999999999999999"}, "a whole number"},
      Case{{"translate", "-m", "m", "--top-p", "nan"}, "a number from 0 to 1"},
      Case{{"translate", "-m", "m", "--precision", "int2"}, "float32|int8"},
      Case{{"translate", "-m", "m", "--sample=maybe"}, "--sample takes no value"},
      Case{{"translate", "-m", "m", "--input", "f", "hello"}, "not both"},
      Case{{"translate", "-m", "m", "caf\xe9"}, "sentence 1 is not UTF-8"},
      Case{{"info", "demo"}, "put --model before it"}, Case{{"eval", "stray"}, "'stray' belongs to no option"},
      Case{{"\x1b[2Jwipe"}, "\\x1b[2Jwipe"});
  const Outcome outcome = run_heed(c.arguments);
  CHECK(outcome.status == 2);
  CHECK(outcome.out.empty());
  CHECK(outcome.err.starts_with("heed: "));
  CHECK_THAT(outcome.err, ContainsSubstring(c.message) && !ContainsSubstring("\x1b"));
}

TEST_CASE("a failure to write the output is reported") {
  if (!std::filesystem::exists("/dev/full")) return;
  const Outcome outcome = run_heed({"--help"}, "", {.stdout_file = "/dev/full"});
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, ContainsSubstring("cannot write the output: No space left"));
}
