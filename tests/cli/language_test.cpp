// Language models, from a text file to what they write.
#include <cmath>
#include <nlohmann/json.hpp>

#include <heed/language_model.hpp>

#include "training_run.hpp"

using namespace heed::test;
using nlohmann::json;
namespace fs = std::filesystem;

namespace {

constexpr std::string_view verse = "Früh am Tag\n\tsingt der Hahn;  川!\n\n";

std::string verses(int count) {
  std::string text;
  while (count-- > 0) text += verse;
  return text;
}

struct TextRun : TrainingRun {
  std::string text = write("verse.txt", verses(200));

  Words learning(std::string_view out, const Words& more) const {
    return Words{"train",      "--out",     *this / out,    "--layers=1",
                 "--width=32", "--heads=2", "--context=16", "--threads=2"} +
           more;
  }
  Outcome learn(std::string_view out, const Words& more, std::string_view input = "") const {
    Outcome outcome = run_heed(learning(out, more), input);
    INFO(outcome.err);
    REQUIRE(outcome.status == 0);
    return outcome;
  }
};

/// One that knows the verse by heart.
const TextRun& poet() {
  static const TextRun run;
  static const Outcome trained =
      run.learn("poet", {"--text", run.text, "--steps=200", "--batch-tokens=256", "--dropout=0"});
  return run;
}

Outcome ask(const std::string& command, const Words& more, std::string_view input = "") {
  return run_heed(Words{command, "--model", poet() / "poet"} + more, input);
}

std::vector<json> objects(const std::string& command, const Words& more, std::string_view input = "") {
  const Outcome outcome = ask(command, more + Words{"--format=json"}, input);
  INFO(outcome.err);
  REQUIRE(outcome.status == 0);
  std::vector<json> all;
  for (const std::string& line : lines_of(outcome.out)) all.push_back(json::parse(line));
  return all;
}

double log_probability_after_first(const std::string& model, const std::string& text) {
  const json measured = json::parse(run_heed({"eval", "--model", model, "--format=json", "--text=-"}, text).out);
  return -measured["loss"].get<double>() * measured["tokens"].get<double>();
}

}  // namespace

TEST_CASE("a language model gives its text back byte for byte, far past its context", "[language]") {
  const Outcome outcome = ask("generate", {"Früh", "--temperature=0", "--max-length=98"});
  CHECK(outcome.out == verses(3) + '\n');
  CHECK(objects("generate", {"Früh", "--temperature=0", "--stop", "\\n\tsi"})[0]["text"] == " am Tag");
  CHECK(objects("generate", {"--whole", "--temperature=0", "--max-length=5"}, "Früh am Tag\n\t")[0]["text"] == "singt");
  CHECK_THAT(ask("generate", {verses(2), "--max-length=1"}).err, ContainsSubstring("reads just the last 16"));
}

TEST_CASE("draws follow the seed, and do not depend on the rest of the batch", "[language]") {
  const Words wild = {"--temperature=9", "--max-length=9", "--min-length=9"};
  const auto batch = objects("generate", wild + Words{"--seed=3", "--samples=2"}, "am Tag\nF\n");
  REQUIRE(batch.size() == 4);
  CHECK(batch[0]["ids"].size() == 9);
  CHECK(batch[0]["ids"] != batch[1]["ids"]);
  CHECK(objects("generate", wild + Words{"--seed=3", "am Tag"})[0]["ids"] == batch[0]["ids"]);
  CHECK(objects("generate", wild + Words{"--seed=4", "am Tag"})[0]["ids"] != batch[0]["ids"]);
  for (const char* narrow : {"--top-k=1", "--top-p=0.001", "--min-p=1"})
    CHECK(objects("generate", wild + Words{narrow, "am Tag"})[0]["text"] == "\n\tsingt d");
  CHECK(objects("generate", {"--temperature=0", "--repetition-penalty=100", "--max-length=12",
                             "Früh am Tag"})[0]["text"] != "\n\tsingt der ");
}

TEST_CASE("score, eval and validation agree", "[language]") {
  const json scored = objects("score", {"--tokens", "Früh am Hahn"})[0];
  REQUIRE(scored["each"].size() == 12);
  double total = 0;
  for (std::size_t i = 0; i < 12; ++i) total += scored["each"][i]["log_probability"].get<double>();
  CHECK(scored["log_probability"].get<double>() == Approx(total).margin(1e-4));
  CHECK(scored["each"][8]["log_probability"] < -2);

  const json measured = objects("eval", {"--text", poet().write("short.txt", "Früh am Hahn")})[0];
  CHECK(measured["tokens"] == 11);
  CHECK(scored["tokens"] == 12);
  const json started = objects("eval", {"--text", poet().write("started.txt", "<|endoftext|>Früh am Hahn")})[0];
  CHECK(started == measured);
  // The 11 tokens after the first have 12 bytes.
  CHECK(measured["bits_per_byte"].get<double>() ==
        Approx(measured["loss"].get<double>() * 11 / 12 / std::log(2)).epsilon(1e-4));

  const Words held_out = {"--text", poet() / "poet/valid.txt"};
  CHECK(slurp(held_out[1]) == verses(18));  // the three blocks of six that come nearest to a tenth
  const json apart = objects("eval", held_out)[0], overlapping = objects("eval", held_out + Words{"--stride=4"})[0];
  CHECK(apart["loss"].get<double>() == Approx(poet().logged("poet", "valid_loss").back()).epsilon(1e-3));
  CHECK(overlapping["tokens"] == apart["tokens"]);
  CHECK(overlapping["loss"] < apart["loss"]);
}

TEST_CASE("the default tokenizer reads characters that it never saw", "[language]") {
  const Outcome outcome = ask("generate", {"Zoë 🐕 Früh am Tag", "--temperature=0", "--max-length=7"});
  CHECK(outcome.out == "Zoë 🐕 Früh am Tag\n\tsingt\n");
  CHECK_THAT(outcome.err, !ContainsSubstring("no token"));
  poet().learn("zoo", {"--text", poet().write("zoo.txt", verses(9) + "Zoo"), "--init", poet() / "poet", "--steps=1"});
  CHECK(ask("export", {"--output", poet() / "poet.gguf"}).status == 0);
}

TEST_CASE("perplexity reads a special token in raw text as that token", "[language]") {
  const heed::LanguageModel model(poet() / "poet");
  const auto tokens = [&](const std::string& text) { return model.perplexity({&text, 1}).tokens; };
  CHECK(tokens("Tag<|endoftext|>Früh") == tokens("Tag Früh"));
}

TEST_CASE("what does not suit a language model is refused with what to do", "[language]") {
  const TextRun& run = poet();
  run.learn("exact", {"--text", run.text, "--tokenizer=char", "--steps=1"});
  CHECK_THAT(run_heed({"generate", "--model", run / "exact", "Tag", "Zoo"}).err,
             ContainsSubstring("2: ") && ContainsSubstring("'Z'") && ContainsSubstring("--tokenizer bpe"));
  CHECK_THAT(ask("translate", {"Tag"}).err, ContainsSubstring("heed generate"));
  CHECK_THAT(ask("generate", {"--chat", "Tag"}).err, ContainsSubstring("chat template"));
  const auto refusal = [&](const Words& more) { return run_heed(run.learning("refused", more)).err; };
  CHECK_THAT(refusal({"--text", run.write("few.txt", "Too short.")}),
             ContainsSubstring("too few for one window of 16"));
  CHECK_THAT(refusal({"--text", run.write("none.txt", "")}), ContainsSubstring("no text"));
  CHECK_THAT(refusal({"--text", run.text, "--max-length=9"}), ContainsSubstring("--context"));
  CHECK_THAT(refusal({"--text", run.write("new.txt", verses(9) + "Zoo"), "--init", run / "exact"}),
             ContainsSubstring("'Z'"));
  CHECK_THAT(run.refusal("refused", {"--init", run / "poet"}, 2), ContainsSubstring("--text"));
  CHECK_FALSE(fs::exists(run / "refused"));
}

TEST_CASE_METHOD(TextRun, "a language model's run resumes and repeats to the same bytes", "[language]") {
  const Words flags = {"--text",           text,           "--text",
                       *this / "train.en", "--steps=9",    "--valid-every=4",
                       "--dropout=0.1",    "--kv-heads=1", GENERATE("--optimizer=muon", "--optimizer=adamw")};
  learn("whole", flags);
  learn("broken", flags + Words{"--pause-at=5"});
  learn("moved", flags + Words{"--pause-at=2"});
  learn("broken", flags + Words{"--resume"});
  CHECK(run_heed({"train", "--out", *this / "moved", "--resume", "--threads=2"}).status == 0);
  CHECK(
      run_heed({"train", "--config", *this / "whole/settings.json", "--out", *this / "again", "--threads=2"}).status ==
      0);
  for (const char* out : {"broken", "moved", "again"}) CHECK(same_weights(out, "whole"));
  write("verse.txt", verses(201));
  CHECK_THAT(run_heed(learning("whole", flags + Words{"--resume"})).err,
             ContainsSubstring("training text data differs"));
}

TEST_CASE_METHOD(TextRun, "files, a folder, a table, JSON Lines and stdin give the same documents", "[language]") {
  const std::string first = verses(9), second = "  def f():\r\n    pass\r\n" + verses(3);
  fs::create_directories(path() / "folder/below");
  const Words flags = {"--steps=3", "--tokenizer=bpe"};
  CHECK_THAT(learn("files",
                   flags + Words{"--text", write("folder/a.txt", first), "--text", write("folder/below/b.py", second)})
                 .err,
             ContainsSubstring("2 documents"));
  write("folder/.hidden", "no part of it");
  write("folder/picture.png", std::string("\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1", 20));
  CHECK_THAT(learn("folder-out", flags + Words{"--text", *this / "folder"}).err, ContainsSubstring("picture.png"));
  learn("lines", flags + Words{"--text", write("a.jsonl", json{{"id", 1}, {"text", first}}.dump() + '\n' +
                                                              json{{"id", 2}, {"text", second}}.dump())});
  for (const char* out : {"folder-out", "lines"}) CHECK(same_weights(out, "files"));
  learn("one", flags + Words{"--text", *this / "folder/a.txt"});
  learn("piped", flags + Words{"--text=-"}, first);
  learn("table", flags + Words{"--columns=body", "--text", write("t.csv", "id,body\n1,\"" + first + "\"\n")});
  for (const char* out : {"piped", "table"}) CHECK(same_weights(out, "one"));
  CHECK(run_heed({"score", "--model", *this / "files", "unseen: 😍"}).status == 0);
}

TEST_CASE("fine-tuning starts from the model's own loss", "[language]") {
  const TextRun& run = poet();
  const std::string other = run.write("other.txt", [] {
    std::string text;
    while (text.size() < 3000) text += "der Hahn singt Früh!\n";
    return text;
  }());
  const Outcome outcome = run.learn(
      "tuned", {"--init", run / "poet", "--text", other, "--steps=150", "--batch-tokens=128", "--learning-rate=0.005"});
  CHECK_THAT(outcome.err, ContainsSubstring("starting model: validation loss"));
  CHECK(run_heed({"generate", "--model", run / "tuned", "--temperature=0", "--max-length=6", "der Hahn"}).out ==
        "der Hahn singt\n");
}

TEST_CASE("a folder and a checkpoint of format 2 open and resume", "[language]") {
  const Scratch scratch;
  fs::copy("store/data/format-2", scratch / "model", fs::copy_options::recursive);
  CHECK(log_probability_after_first(scratch / "model", "singt der Hahn") == Approx(-27.783).margin(1e-3));
  const Outcome resumed =
      run_heed({"train", "--out", scratch / "model", "--resume", "--text", scratch.write("verse.txt", verses(20))});
  CHECK_THAT(resumed.err, ContainsSubstring("Resuming after step 20."));
  CHECK(resumed.status == 0);
}

TEST_CASE("a released run of a language model opens whole, and resumes to the losses that it would have had",
          "[language]") {
  const TrainingRun run;
  fs::copy("store/data/format-2-bpe", run.path(), fs::copy_options::recursive);
  CHECK(log_probability_after_first(run / "model", "the owl sees 3 cats") ==
        Approx(json::parse(slurp(run / "expected/score.json"))["log_probability"].get<double>()).epsilon(1e-4));

  const Outcome resumed = run_heed({"train", "--out", run / "model", "--resume", "--text", run / "text.jsonl"});
  INFO(resumed.err);
  REQUIRE(resumed.status == 0);
  CHECK_THAT(resumed.err, ContainsSubstring("Resuming after step 12."));
  for (const char* key : {"step", "target_tokens", "learning_rate", "loss", "gradient_norm", "valid_loss"}) {
    CAPTURE(key);
    REQUIRE(run.logged("expected", key).size() >= 4);
    CHECK_THAT(run.logged("model", key), Catch::Matchers::Approx(run.logged("expected", key)).epsilon(2e-4));
  }
}

TEST_CASE_METHOD(TextRun, "a run may resume on another device", "[language]") {
  learn("moved", {"--text", text, "--steps=4", "--pause-at=2", "--device=cpu"});
  CHECK_THAT(slurp(*this / "moved/settings.json"), !ContainsSubstring("device"));
  CHECK_THAT(learn("moved", {"--resume", "--device=auto"}).err, ContainsSubstring("Resuming after step 2."));
}
