// Slips at the command line get a hint or a refusal, and never a silent loss.
#include <nlohmann/json.hpp>

#include "catch.hpp"
#include "run_heed.hpp"
#include "store/fixtures.hpp"

using namespace heed::test;
using nlohmann::json;

namespace {

const std::string gpt2 = "--model=analysis/data/gpt2", bert = "--model=analysis/data/bert",
                  t5 = "--model=store/data/t5";

}  // namespace

TEST_CASE("generate hints once at --chat and at a space that ends the prompt") {
  const FixtureCopy tuned("../../analysis/data/gpt2");
  tuned.write("chat_template.jinja", "{% for m in messages %}{{ m.content }}{% endfor %}");
  const auto hints = [](const Words& more) {
    return run_heed(Words{"generate", "--max-length=3", "--min-length=3", "--beam=1"} + more).err;
  };
  const std::string asked = hints({"--model", tuned.folder(), "Who went?", "Why?"});
  CHECK_THAT(asked, ContainsSubstring("add --chat"));
  CHECK(lines_of(asked).size() == 1);
  CHECK(hints({"--model", tuned.folder(), "--chat", "Who went? "}).empty());
  CHECK(hints({gpt2, "Who went?"}).empty());
  CHECK_THAT(hints({gpt2, "When Mary "}), ContainsSubstring("ends in a space"));
}

TEST_CASE("a text that is too long gets an error in its place, and the others their results") {
  const Words command = GENERATE(Words{"predict", gpt2}, Words{"predict", gpt2, "--lens"}, Words{"attend", gpt2},
                                 Words{"attend", t5}, Words{"attend", bert});
  const Outcome outcome =
      run_heed(command + Words{"--format=json"}, "a book\n" + repeated("a book ", 5000) + "\ntwo\n");
  CAPTURE(command, outcome.err);
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.err, ContainsSubstring("standard input:2: "));
  const Words lines = lines_of(outcome.out);
  REQUIRE(lines.size() == 3);
  CHECK(json::parse(lines[1]).at("line") == 2);
  CHECK_THAT(json::parse(lines[1]).at("error").get<std::string>(), ContainsSubstring("tokens"));
  CHECK(lines[0] + '\n' == run_heed(command + Words{"--format=json", "a book"}).out);
  CHECK(!json::parse(lines[2]).contains("error"));
}

TEST_CASE("predict and attend refuse a line of megabytes at once", "[capped]") {
  const Scratch scratch;
  const std::string file = scratch.write("huge.txt", repeated("größer ", 1'700'000) + '\n');
  for (const char* command : {"predict", "attend"}) {
    const Outcome outcome =
        run_heed({command, gpt2, "--threads=1", "--input", file}, "", under_limits("ulimit -v 500000"));
    CHECK(outcome.status == 1);
    CHECK_THAT(outcome.err, ContainsSubstring("the text has 15300000 bytes"));
  }
}

TEST_CASE("score refuses the names of files as its texts") {
  const Scratch scratch;
  const std::string file = scratch.write("text", "a book\n");
  for (const Words& words : {Words{"score", gpt2, file}, Words{"score", t5, file, file}}) {
    const Outcome outcome = run_heed(words);
    CHECK((outcome.status == 2 && outcome.out.empty()));
    CHECK_THAT(outcome.err, ContainsSubstring("is a file"));
  }
}

TEST_CASE("--output replaces no file of the model and no input, but may replace an earlier result") {
  const FixtureCopy copy("marian");
  const Words translate{"translate", "--model", copy.folder(), "a book", "--output"};
  copy.write("log.jsonl", "{}\n");
  copy.write("checkpoint.safetensors", "state");
  std::filesystem::create_symlink(copy / "source.spm", copy / "link.txt");
  for (const char* name : {"source.spm", "vocab.json", "log.jsonl", "checkpoint.safetensors", "link.txt"}) {
    const std::string before = slurp(copy / name);
    CHECK(run_heed(translate + Words{copy / name}).status == 2);
    CHECK(slurp(copy / name) == before);
  }
  CHECK(run_heed(translate + Words{copy.write("test.out", "old")}).status == 0);

  const std::string input = copy.write("pairs.txt", "a book\n"), other = copy.write("other.txt", "ein buch\n");
  for (const Words& words :
       {Words{"heads", t5, "--source", other, "--target", input}, Words{"heads", gpt2, "--prompts", input},
        Words{"attend", bert, "Mary", "--pair-file", input}}) {
    CHECK_THAT(run_heed(words + Words{"--output", input}).err, ContainsSubstring("is also the input"));
    CHECK(slurp(input) == "a book\n");
  }
}

TEST_CASE("an answer takes the spelling that the model finds likelier, and the report shows it") {
  const Scratch scratch;
  std::string table = "text\tanswer\n";
  std::vector<std::string> expected;
  for (const std::string text : {"When Mary", "When John went", "Mary and", "to the store", "John gave", "the"}) {
    // The tokens come best first.
    const json top =
        json::parse(run_heed({"predict", gpt2, text, "--top=100000", "--format=json"}).out)["predictions"][0]["top"];
    for (const std::string word : {"a", "t"}) {
      const auto is_word = [&](const json& token) { return token["text"] == word || token["text"] == ' ' + word; };
      REQUIRE(std::count_if(top.begin(), top.end(), is_word) == 2);
      expected.push_back(std::find_if(top.begin(), top.end(), is_word)->at("text"));
      table.append(text).append("\t").append(word).append("\n");
    }
  }
  const Words command{"heads", gpt2, "--prompts", scratch.write("prompts.tsv", table)};
  const json answers = json::parse(run_heed(command + Words{"--format=json"}).out).at("answers");
  for (std::size_t i = 0; i < expected.size(); ++i) CHECK(answers.at(i).at("answer") == expected[i]);
  CHECK(std::ranges::any_of(expected, [](const std::string& token) { return token[0] != ' '; }));
  CHECK_THAT(run_heed(command).out, ContainsSubstring("Answers: "));
}
