// Classifiers, taggers, embeddings and adapters, from training to use.
#include "fine_tuning.hpp"

#include <nlohmann/json.hpp>

#include "training_run.hpp"

namespace heed::test {
namespace {

struct FineTuning : TrainingRun {
  FineTuning() { write_fine_tuning_data(*this); }

  Words tuning(std::string_view out, const std::string& model, std::string_view data, const Words& more) const {
    return Words{"train", "--init", model, "--data", *this / data, "--out", *this / out, "--threads=2"} + more;
  }

  static Outcome succeeded(const Words& words, std::string_view input = "") {
    Outcome outcome = run_heed(words, input);
    CAPTURE(words, outcome.err);
    REQUIRE(outcome.status == 0);
    return outcome;
  }

  Outcome tune(std::string_view out, const std::string& name, std::string_view data, const Words& more) const {
    return succeeded(tuning(out, fixture(name), data, more));
  }

  static nlohmann::json printed(const Words& words) {
    return nlohmann::json::parse(succeeded(words + Words{"--format=json"}).out);
  }

  /// A language model whose tokenizer has the characters of the plain chat template.
  std::string chat_model() const {
    succeeded({"train", "--text", *this / "chats.jsonl", "--out", *this / "base", "--steps=2", "--width=16",
               "--layers=1", "--context=64"});
    return *this / "base";
  }
};

const Words learning = {"--steps=150", "--learning-rate=0.01", "--dropout=0"};

}  // namespace

TEST_CASE_METHOD(FineTuning, "an encoder learns each kind of label, and eval and an export agree with its validation") {
  const auto [model, data, said, key, least] =
      GENERATE(table<std::string, std::string, std::string, std::string, double>(
          {{"bert-bare", "classes.csv", "classify: one of 2 labels", "accuracy", 95},
           {"distilbert-masked", "several.csv", "classify: any of 3 labels", "micro_f1", 90},
           {"bert-text", "numbers.csv", "regress: a number", "spearman", 0.8},
           {"bert-masked", "tags.conll", "tag: one of 3 tags", "f1", 95},
           {"bert-masked", "answers.csv", "answer: the part", "f1", 95},
           {"bert-bare", "pairs.csv", "embed: texts", "accuracy", 30},
           {"roberta-text", "classes.csv", "classify: one of 2 labels", "accuracy", 95}}));
  CAPTURE(model, data);
  CHECK_THAT(tune("out", "architectures/" + model, data, learning).err, ContainsSubstring(said));
  const auto scores = [&](std::string_view name) {
    return printed({"eval", "-m", *this / name, "--data", *this / "out/valid.jsonl"});
  };
  const nlohmann::json own = scores("out");
  CHECK(own[key] >= least);
  CHECK(own[key].get<double>() == Approx(logged("out", "valid_" + key).back()).margin(1e-3));
  if (own.contains("rmse")) CHECK(own["rmse"] < 30);
  succeeded({"export", "-m", *this / "out", "-o", *this / "exported"});
  CHECK(scores("exported") == own);
  CHECK_THAT(succeeded({"info", "-m", *this / "out"}).out, ContainsSubstring(key));
  CHECK_THAT(slurp(path() / "out/curves.svg"), ContainsSubstring("validation loss"));
}

TEST_CASE_METHOD(FineTuning, "fine-tuning resumes to the very bytes, and runs on the checked device") {
  const auto [name, data, more] =
      GENERATE(table<std::string, std::string, Words>({{"architectures/bert-bare", "classes.csv", {}},
                                                       {"architectures/bert-bare", "numbers.csv", {}},
                                                       {"architectures/bert-bare", "pairs.csv", {}},
                                                       {"architectures/bert-bare", "answers.csv", {"--context=8"}},
                                                       {"architectures/bert-bare", "tags.conll", {"--lora=2"}},
                                                       {"t5", "pairs.csv", {"--lora=2", "--holdout=4"}},
                                                       {"", "chats.jsonl", {"--lora=2", "--base-precision=int8"}}}));
  CAPTURE(name, data);
  const std::string model = name.empty() ? chat_model() : fixture(name);
  const Words flags = more + Words{"--steps=8", "--keep=last", "--save-every=2", "--resume", "--precision=float32"};
  succeeded(tuning("whole", model, data, flags));
  succeeded(tuning("paused", model, data, flags + Words{"--pause-at=3"}));
  succeeded({"train", "--resume", "--out", *this / "paused", "--threads=2"});
  CHECK(same_weights("paused", "whole"));
  succeeded(tuning("checked", model, data, flags + Words{"--device=checked"}));
  CHECK(logged("checked", "loss").back() == Approx(logged("whole", "loss").back()).epsilon(1e-3));
}

TEST_CASE_METHOD(FineTuning, "an adapter gives the same alone, merged and in peft's format") {
  const auto [name, data, input] =
      GENERATE(table<std::string, std::string, Words>({{"architectures/gpt2", "text.txt", {}},
                                                       {"architectures/qwen3", "text.txt", {}},
                                                       {"t5", "pairs.csv", {"--after=e"}},
                                                       {"architectures/bert-masked", "classes.csv", {}},
                                                       {"architectures/roberta-text", "classes.csv", {}}}));
  CAPTURE(name);
  write("text.txt", repeated("two children read a book ", 100));
  tune("out", name, data, {"--lora=2", "--steps=10", "--learning-rate=0.02", "--keep=last", "--holdout=0"});
  const auto logit = [&, input = input](const std::string& model) {
    return printed(Words{"predict", "-m", model, "a e c"} + input)["predictions"][0]["top"][0]["logit"].get<double>();
  };
  const double adapted = logit(*this / "out");
  for (const std::string format : {"huggingface", "peft"}) {
    succeeded({"export", "-m", *this / "out", "--format", format, "-o", *this / format});
    CHECK(logit(*this / format) == Approx(adapted).margin(1e-4));
  }
  if (data != "classes.csv") CHECK(logit(fixture(name)) != Approx(adapted).margin(1e-3));
  CHECK(weights("out").find("qkv.weight") == std::string::npos);
  // Direct attribution reads the matrices themselves.
  const auto explained = [&, input = input](std::string_view model) {
    return succeeded(Words{"heads", "-m", *this / model, "a e c", "--answer=id:1"} + input).out;
  };
  CHECK(explained("out") == explained("huggingface"));
}

TEST_CASE_METHOD(FineTuning, "an adapter chats, and is refused on other weights than it was trained on") {
  const std::string base = chat_model();
  succeeded(tuning("helper", base, "chats.jsonl", {"--lora=4", "--steps=30", "--learning-rate=0.02"}));
  CHECK(logged("helper", "valid_loss").back() <
        printed({"eval", "-m", base, "--data", *this / "helper/valid.jsonl"})["loss"].get<double>() - 0.05);
  CHECK_FALSE(succeeded({"generate", "-m", *this / "helper", "--chat", "--min-length=2", "--max-length=4", "a e c"})
                  .out.empty());
  CHECK_THAT(run_heed({"export", "-m", *this / "helper", "--format=peft", "-o", *this / "peft"}).err,
             ContainsSubstring("--format huggingface"));
  succeeded({"train", "--resume", "--out", base, "--steps=4", "--keep=loss"});
  CHECK_THAT(run_heed({"generate", "-m", *this / "helper", "a"}).err, ContainsSubstring("other weights now"));
}

TEST_CASE_METHOD(FineTuning, "data that cannot be learnt gets a clear message") {
  const auto refused = [&](std::string_view data, const Words& more = {}, const std::string& model = "bert-bare") {
    const Outcome outcome = run_heed(tuning("out", fixture("architectures/" + model), data, more));
    CHECK(outcome.status != 0);
    return outcome.err;
  };
  write("single.csv", "text,label\na b c d,same\nb c d e,same\n");
  CHECK_THAT(refused("single.csv"), ContainsSubstring("every row has the label 'same'"));
  CHECK_THAT(refused("classes.csv", {"--valid-data", *this / "single.csv"}),
             ContainsSubstring("single.csv:2: no training row has the label 'same'"));
  write("mute.jsonl", R"({"messages": [{"role": "user", "content": "a"}]})");
  CHECK_THAT(refused("mute.jsonl", {"--lora=2"}, "qwen3"),
             ContainsSubstring("mute.jsonl:1: this conversation has no turn of the assistant"));
  CHECK_THAT(refused("mute.jsonl"), ContainsSubstring("it holds conversations"));
  for (const char* data : {"classes.csv", "tags.conll"})
    CHECK_THAT(refused(data, {}, "qwen3"), ContainsSubstring("has labels, and --init names a language model"));
  CHECK_THAT(refused("classes.csv", {"--width=8"}), ContainsSubstring("--width is not for fine-tuning an encoder"));
  CHECK_THAT(refusal("out", {"--lora=2"}, 2), ContainsSubstring("--init"));
}

TEST_CASE_METHOD(FineTuning, "predict adds labels to a table, and eval finds a wrong one") {
  tune("out", "architectures/bert-bare", "classes.csv", learning);
  write("new.csv", "id;note;text;label\n1;=1+1;a e c f g;old\n2;\"x\ny\";b e c f g;old\n3;blank;;old\n");
  succeeded({"predict", "-m", *this / "out", "--input", *this / "new.csv", "--output", *this / "labelled.csv"});
  const std::string table = slurp(path() / "labelled.csv");
  CHECK(table.starts_with("id,note,text,label,predicted_label,score\n1,'=1+1,a e c f g,old,apple,0."));
  CHECK_THAT(table, ContainsSubstring("\n2,\"x\ny\",b e c f g,old,berry,0."));
  CHECK(table.ends_with("\n3,blank,,old,,\n"));
  CHECK(printed({"predict", "-m", *this / "out", "b e c f g"})["label"] == "berry");
  CHECK(run_heed({"predict", "-m", *this / "out", "-i", *this / "new.csv", "-o", *this / "new.csv"}).status == 2);

  std::string flipped = slurp(path() / "classes.csv");
  for (int i = 0; i < 20; ++i) flipped = replaced(flipped, ",apple", ",Berry");
  const Words evaluation{"eval", "-m", *this / "out", "--data", write("flipped.csv", flipped)};
  const nlohmann::json found = printed(evaluation);
  REQUIRE(found["suspects"].size() > 3);
  for (const nlohmann::json& suspect : found["suspects"]) CHECK(suspect["text"].get<std::string>().starts_with('a'));
  CHECK_THAT(succeeded(evaluation + Words{"-o", *this / "matrix.svg"}).out,
             ContainsSubstring("Confusion matrix") && ContainsSubstring("flipped.csv:"));
  CHECK_THAT(slurp(path() / "matrix.svg"), ContainsSubstring(">berry<"));
}

TEST_CASE_METHOD(FineTuning, "a classifier of pairs finds its columns, and a tagger counts characters") {
  std::string table = "first,second,label\n";
  for (const std::string& line : lines_of(slurp(path() / "classes.csv")))
    table += line.starts_with("text") ? "" : line.substr(2, 7) + ',' + line + '\n';
  write("both.csv", table);
  tune("pairs", "architectures/bert-bare", "both.csv", learning);
  write("new.jsonl", R"({"second": "b e c f g", "first": "e c f g"})");
  CHECK(printed({"predict", "-m", *this / "pairs", "-i", *this / "new.jsonl"})["label"] == "berry");
  CHECK_THAT(run_heed({"predict", "-m", *this / "pairs", "b e c"}).err, ContainsSubstring("reads pairs"));

  tune("tagger", "architectures/bert-bare", "tags.conll", learning);
  const nlohmann::json entity = printed({"predict", "-m", *this / "tagger", "\u00A0A e c f g"})["entities"][0];
  CHECK(std::tuple(entity["label"], entity["text"], entity["start"], entity["end"]) == std::tuple("A", "A", 1, 2));
}

TEST_CASE_METHOD(FineTuning, "embed writes JSON and NumPy, and searches") {
  const Words embed{"embed", "-m", fixture("architectures/bert-bare"), "-i",
                    write("texts.txt", "a b\nthe green field\nein hund\n")};
  const std::vector<float> last = nlohmann::json::parse(lines_of(succeeded(embed).out)[2])["embedding"];
  succeeded(embed + Words{"-o", *this / "all.npy"});
  const std::string array = slurp(path() / "all.npy");
  CHECK_THAT(array.substr(0, 128), ContainsSubstring("'shape': (3, 8)"));
  CHECK(array.substr(128 + 2 * 32) == std::string_view(reinterpret_cast<const char*>(last.data()), 32));
  CHECK(succeeded(embed + Words{"--query=the green field", "--top=1"}).out == "1.0000\t2\tthe green field\n");

  tune("scorer", "architectures/bert-bare", "numbers.csv", {"--steps=3"});
  const std::string reranked = succeeded(embed + Words{"--query=a", "--rerank", *this / "scorer"}).out;
  CHECK(lines_of(reranked).size() == 3);
  CHECK(reranked == succeeded({"embed", "-m", *this / "scorer", "-i", *this / "texts.txt", "--query=a"}).out);
}

TEST_CASE_METHOD(FineTuning, "eval scores minimal pairs and multiple choice") {
  const std::string model = fixture("architectures/qwen3");
  const auto score = [&](const std::string& text) { return std::stod(succeeded({"score", "-m", model, text}).out); };
  const bool book_wins = score("two children read a book") > score("two children read a bus");
  write("pairs.tsv", "good\tbad\ntwo children read a book\ttwo children read a bus\n");
  CHECK(printed({"eval", "-m", model, "--data", *this / "pairs.tsv", "--columns=good,bad"})["accuracy"] ==
        (book_wins ? 100 : 0));
  write("choices.jsonl", R"({"question": "two children", "choices": ["read a book", "read a bus"], "answer": "B"})");
  CHECK(printed({"eval", "-m", model, "--data", *this / "choices.jsonl"})["accuracy"] == (book_wins ? 0 : 100));
}

TEST_CASE("a classifier and an adapter of folder format 3 still open") {
  const auto logit = [](const std::string& name) {
    return FineTuning::printed(
               {"predict", "-m", fixture("format-3/" + name), "a e c"})["predictions"][0]["top"][0]["logit"]
        .get<double>();
  };
  CHECK(logit("classifier") == Approx(2.262447).epsilon(1e-4));
  CHECK(logit("adapter") == Approx(2.888997).epsilon(1e-4));
}

}  // namespace heed::test
