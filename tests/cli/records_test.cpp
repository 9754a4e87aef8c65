// Records as the input of commands, and the text that `heed train --text` validates on.
#include <nlohmann/json.hpp>
#include <set>

#include "store/fixtures.hpp"
#include "strings.hpp"
#include "training_run.hpp"

using namespace heed::test;
namespace fs = std::filesystem;

namespace {

std::string numbered(const std::string& before, int count, const std::string& after) {
  std::string text;
  for (int i = 0; i < count; ++i) text.append(before).append(std::to_string(i)).append(after);
  return text;
}

struct SplitRun : TrainingRun {
  Outcome learn(std::string_view out, const Words& more) const {
    Outcome outcome =
        run_heed(Words{"train", "--out", *this / out, "--layers=1", "--width=16", "--context=16", "--steps=2"} + more);
    INFO(outcome.err);
    REQUIRE(outcome.status == 0);
    return outcome;
  }
};

}  // namespace

TEST_CASE("a table as input gives one result a record", "[records]") {
  const Scratch scratch;
  const auto translate = [](const Words& more, std::string_view input = "") {
    return run_heed(Words{"translate", "--model", tiny_model()} + more, input).out;
  };
  const std::string expected = translate({}, "one two\nthree four\nfive\n");
  REQUIRE(lines_of(expected).size() == 3);
  const std::string table = "id,text\n1,one two\n2,\"three\nfour\"\n3,five\n";
  CHECK(translate({"--input", scratch.write("a.csv", table)}) == expected);
  CHECK(translate({}, table) == expected);
  CHECK(translate({"--columns=b"}, R"([{"a": "six", "b": "one two"}, {"b": "three four"}, {"b": "five"}])") ==
        expected);
  CHECK(translate({"--input", scratch / "a.csv", "--input", scratch.write("b.txt", "one two\nthree four\nfive")}) ==
        expected + expected);
}

TEST_CASE("score and align print a line for each row of each table", "[records]") {
  const Scratch scratch;
  const std::string pair = "one two\teins zwei\n", file = scratch.write("a.tsv", pair + "\na\tb\tc\n" + pair + pair);
  const std::string command = GENERATE("score", "align");
  const auto lines = lines_of(run_heed({command, "--model", tiny_model(), "--data", file, "--data", file}).out);
  REQUIRE(lines.size() == 10);
  for (const int row : {3, 4, 5, 8, 9}) CHECK(lines[row] == lines[0]);
}

TEST_CASE_METHOD(SplitRun, "held-out text comes from all over the text", "[records]") {
  const std::string book = numbered("Day ", 900, " was fine.\n") + numbered("Clause ", 100, " applies.\n");
  CHECK_THAT(learn("model", {"--text", write("book.txt", book)}).err,
             ContainsSubstring("first text  <|endoftext|>Day 0 was"));
  const std::string held = slurp(*this / "model/valid.txt");
  CHECK(held.size() == Approx(book.size() / 10).epsilon(0.15));
  std::set<int> thirds;
  for (const std::string& line : lines_of(held)) {
    REQUIRE_THAT('\n' + book, ContainsSubstring('\n' + line + '\n'));
    thirds.insert(static_cast<int>(3 * book.find(line) / book.size()));
  }
  CHECK(thirds.size() == 3);
  CHECK(std::min(held.find("Clause"), held.size()) > held.size() * 3 / 4);
}

TEST_CASE_METHOD(SplitRun, "no validation text is trained on", "[records]") {
  const std::string records = numbered(R"({"id": 1, "text": "This is story number )", 100, ".\"}\n");
  const std::string thrice = write("thrice.jsonl", repeated(records, 3));
  const std::string err = learn("held", {"--text", thrice}).err;
  const std::vector<std::string> held = lines_of(slurp(*this / "held/valid.jsonl"));
  CHECK(std::set(held.begin(), held.end()).size() == held.size());
  CHECK_THAT(err, ContainsSubstring(" in " + std::to_string(300 - 3 * held.size()) + " documents") &&
                      ContainsSubstring("bytes of copies left out") && ContainsSubstring("(text)"));

  CHECK_THAT(learn("same", {"--text", thrice, "--valid-text", thrice}).err,
             ContainsSubstring("validation  none") && ContainsSubstring("that the training text has too"));
  CHECK_THAT(
      learn("part", {"--text", thrice, "--valid-text", write("v.jsonl", records + R"({"text": "Something else."})")})
          .err,
      ContainsSubstring("validation  15 bytes"));

  const std::string pairs = write("v.tsv", lines_of(slurp(*this / "train.en"))[0] + '\t' +
                                               lines_of(slurp(*this / "train.de"))[0] + "\none two\tzwei eins\n");
  CHECK_THAT(
      train("pairs", {"--steps=1", "--valid-data", pairs}).err,
      ContainsSubstring("validation  1 pairs kept") && ContainsSubstring("1 that training has too (first at line 1)"));
}

TEST_CASE_METHOD(SplitRun, "a run inside its own text leaves its files out, and resumes", "[records]") {
  fs::create_directories(path() / "source");
  write("source/main.py", numbered("print(", 300, ")\n"));
  write("source/util.py", numbered("x = ", 30, "\n"));
  write("source/poetry.lock", numbered("package ", 3000, "\n"));
  const Words flags = {"--text", *this / "source"};
  CHECK_THAT(learn("source/model", flags + Words{"--pause-at=1"}).err,
             ContainsSubstring("main.py 94%") && ContainsSubstring("left out    ") && ContainsSubstring("poetry.lock"));
  CHECK_THAT(learn("source/model", flags + Words{"--resume"}).err, ContainsSubstring("Resuming after step 1."));
}

TEST_CASE_METHOD(SplitRun, "what a run keeps of private text is private", "[records]") {
  const auto is_private = [&](const fs::path& file) {
    return (fs::status(file).permissions() & (fs::perms::group_all | fs::perms::others_all)) == fs::perms::none;
  };
  fs::permissions(*this / "train.de", fs::perms::owner_read);
  train("pairs", {"--steps=1", "--cache", *this / "cache"});
  learn("text", {"--text", *this / "train.de"});
  for (const char* file : {"pairs/valid.source.txt", "pairs/valid.target.txt", "text/valid.txt"})
    CHECK(is_private(*this / file));
  CHECK(is_private(*fs::directory_iterator(*this / "cache")));
}

TEST_CASE_METHOD(TrainingRun, "the default length limit fits the pairs", "[records]") {
  const std::string line = repeated("one two ", 150) + '\n';
  write("train.en", repeated(line, 8));
  write("train.de", numbered("eins ", 8, "\n"));
  CHECK_THAT(train("long", {"--steps=1"}).err, ContainsSubstring("8 pairs kept"));
  CHECK(nlohmann::json::parse(slurp(*this / "long/settings.json"))["max-length"] == 320);
  write("train.en", repeated(repeated("one ", 5000) + '\n', 7) + "one\n");
  CHECK_THAT(refusal("longer", {"--steps=1"}), ContainsSubstring("7 of 8 pairs") && ContainsSubstring("--max-length"));
}

TEST_CASE_METHOD(TrainingRun, "a run that ends far worse than guessing fails", "[records]") {
  CHECK_THAT(refusal("model", {"--steps=20", "--learning-rate=3", "--schedule=constant", "--blocks=original"}),
             ContainsSubstring("guessing gives") && ContainsSubstring("--learning-rate"));
}

TEST_CASE_METHOD(TrainingRun, "a pause says which step the model is from, and how to go on", "[records]") {
  const Words pause = GENERATE(Words{"--pause-at=15"}, Words{"--pause-at", "15"});
  CHECK_THAT(train("model", pause + Words{"--steps=30", "--valid-every=10"}).err,
             ContainsSubstring("after step 15") && ContainsSubstring("model is that of step 10") &&
                 ContainsSubstring("--threads=2 --steps=30 --valid-every=10 --resume\n"));
}

TEST_CASE_METHOD(SplitRun, "a model learns the assistant's turns of conversations, and then chats", "[records]") {
  // The questions end in noise, which a loss on them could never get rid of.
  std::string records;
  for (unsigned i = 0; i < 200; ++i) {
    records += nlohmann::json{{"instruction", (i % 2 == 0 ? "cat " : "dog ") + std::to_string(i * 2654435761U % 9973)},
                              {"output", i % 2 == 0 ? "purr" : "woof"}}
                   .dump() +
               '\n';
  }
  const Words flags = {"train",       "--text",      write("chats.json", records), "--layers=2",
                       "--width=32",  "--steps=120", "--batch-tokens=384",         "--dropout=0",
                       "--threads=1", "--out"};
  const Outcome trained = run_heed(flags + Words{*this / "model"});
  INFO(trained.err);
  REQUIRE(trained.status == 0);
  CHECK_THAT(trained.err, ContainsSubstring(" conversations") && ContainsSubstring("(instruction, output)") &&
                              ContainsSubstring("first text  User: ↵ cat 0 ↵  ↵ Assistant: ↵ purr<|endoftext|>"));
  CHECK(logged("model", "loss").back() < 0.05);
  CHECK(run_heed({"generate", "--model", *this / "model", "--chat", "--temperature=0", "dog 77"}).out == "woof\n");

  const std::string held = *this / "model/valid.jsonl";
  const auto measured =
      nlohmann::json::parse(run_heed({"eval", "--model", *this / "model", "--data", held, "--format=json"}).out);
  CHECK(measured["tokens"] == 5 * lines_of(slurp(held)).size());
  CHECK(measured["loss"].get<double>() == Approx(std::ranges::min(logged("model", "valid_loss"))).epsilon(1e-3));

  REQUIRE(run_heed(flags + Words{*this / "paused", "--pause-at=50"}).status == 0);
  REQUIRE(run_heed(flags + Words{*this / "paused", "--resume"}).status == 0);
  CHECK(same_weights("paused", "model"));
}

TEST_CASE_METHOD(SplitRun, "texts and conversations train together, and a marker ends a document", "[records]") {
  const std::string chats = write("chats", numbered(R"({"prompt": "Count )", 100, R"(", "completion": "Done."})"));
  const std::string stories = write("stories", numbered("Story ", 100, " is over.\n<|endoftext|>\n"));
  CHECK_THAT(
      learn("model", {"--text", stories, "--text", chats, "--holdout=0"}).err,
      ContainsSubstring("100 documents and 100 conversations") && ContainsSubstring("100 conversations longer than"));
  learn("held", {"--text", stories, "--text", chats});
  CHECK(run_heed({"eval", "--model", *this / "held", "--text", *this / "held/valid.jsonl", "--text",
                  *this / "held/valid.text.jsonl"})
            .status == 0);
}

TEST_CASE("no turn of a conversation is lost in silence", "[records]") {
  const Scratch scratch;
  const auto said = [&](const std::string& second) {
    const std::string file = scratch.write("a.jsonl", R"({"instruction": "a", "output": "b"})"
                                                      "\n" +
                                                          second);
    return run_heed({"train", "--text", file, "--steps=1", "--out", scratch / std::to_string(second.size())}).err;
  };
  CHECK_THAT(said(R"({"instruction": "c", "response": "d"})"),
             ContainsSubstring("a.jsonl:2: this record has 'response'"));
  CHECK_THAT(said(R"({"instruction": "c", "output": "d", "history": [["e", "f"]]})"),
             ContainsSubstring("a.jsonl:2: this record has earlier turns"));
  CHECK_THAT(said(R"({"instruction": "c", "output": null})"),
             ContainsSubstring("empty answer are left out: 1") && ContainsSubstring("in 1 conversation"));
  const std::string slip =
      scratch.write("b.jsonl", R"([{"role": "user", "content": "a"}, {"role": "asistant", "content": "b"}])");
  CHECK_THAT(run_heed({"train", "--text", slip, "--out", scratch / "slip"}).err,
             ContainsSubstring("did you mean assistant"));
}

TEST_CASE("a blank or malformed row gets no score, and a header of text and label is no row", "[records]") {
  const Scratch scratch;
  const std::string file = scratch.write("a.csv", "text,label\none,eins\n\na,b,c\ntwo,zwei\n");
  const Words lines = lines_of(run_heed({"score", "--model", tiny_model(), "--data", file}).out);
  REQUIRE(lines.size() == 4);
  CHECK((lines[1].empty() && lines[2].empty() && std::stod(lines[0]) < 0 && std::stod(lines[3]) < 0));
}

TEST_CASE("a prefix that asks T5 to translate counts when it is typed, too", "[records]") {
  const std::string prefix = "translate English to German: ", text = "A dog runs. Two cats sleep.";
  const Words command{"translate", "--model", fixture("t5"), "--max-length=6"};
  CHECK(run_heed(command + Words{prefix + text}).out == run_heed(command + Words{"--prefix", prefix, text}).out);
}
