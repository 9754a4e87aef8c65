// What `heed train` says of its data, and fine-tuning.
#include "store/fixtures.hpp"
#include "store/model_folder.hpp"
#include "training_run.hpp"

using namespace heed::test;

TEST_CASE_METHOD(TrainingRun, "the first pair is shown as it was read", "[train]") {
  const std::string source = lines_of(slurp(*this / "train.en")).at(0),
                    target = lines_of(slurp(*this / "train.de")).at(0);
  CHECK_THAT(
      train("model", {"--steps=1"}).err,
      ContainsSubstring("first pair  " + source + "\n            > " + target + "\n") && !ContainsSubstring("warning"));
}

TEST_CASE_METHOD(TrainingRun, "sides that are the same get a warning, and shifted ones stop the run", "[train]") {
  CHECK_THAT(train("same", {"--steps=1", "--target", *this / "train.en"}).err,
             ContainsSubstring("same text in 400 of 400"));
  std::vector<std::string> lines = lines_of(slurp(*this / "train.de"));
  const bool lost = GENERATE(true, false);
  lost ? std::rotate(lines.begin() + 200, lines.begin() + 201, lines.end())
       : std::rotate(lines.begin() + 200, lines.end() - 1, lines.end());
  std::string shifted;
  for (const std::string& line : lines) shifted += line + '\n';
  CHECK_THAT(refusal("shifted", {"--steps=1", "--target", write("shifted.de", shifted)}),
             (ContainsSubstring("from about line 19") || ContainsSubstring("from about line 20")) &&
                 ContainsSubstring(lost ? "1 line above" : "1 line below"));
  train("shifted", {"--steps=1", "--target", *this / "shifted.de", "--allow-shifted"});
}

TEST_CASE_METHOD(TrainingRun, "all pairs of a source are held out, or none", "[train]") {
  const std::string sources = slurp(*this / "train.en");
  write("train.en", sources + sources + sources);
  write("train.de", repeated(slurp(*this / "train.de"), 3));
  train("model", {"--steps=1", "--holdout=60"});
  const std::vector<std::string> held = lines_of(slurp(*this / "model/valid.source.txt")),
                                 all = lines_of(slurp(*this / "train.en"));
  CHECK((held.size() > 50 && held.size() <= 60));
  for (const std::string& source : held) CHECK(std::ranges::count(held, source) == std::ranges::count(all, source));
}

TEST_CASE_METHOD(TrainingRun, "a file whose name is not UTF-8 is found again on resuming", "[train]") {
  train("model", {"--steps=4", "--pause-at=2", "--source", write("caf\xE9 100%.en", slurp(*this / "train.en"))});
  CHECK_THAT(slurp(*this / "model/settings.json"), ContainsSubstring("caf%E9 100%25.en"));
  CHECK(run_heed({"train", "--out", *this / "model", "--resume"}).status == 0);
}

TEST_CASE_METHOD(TrainingRun, "a settings file may write a whole number with a point", "[train]") {
  train("model", {"--config", write("whole.json", R"({"steps": 2.0, "seed": 1e3})")});
  CHECK(logged("model", "step").back() == 2);
  CHECK_THAT(refusal("other", {"--config", write("half.json", R"({"steps": 2.5})")}, 2), ContainsSubstring("2.5"));
}

TEST_CASE_METHOD(TrainingRun, "a prefix is trained on, saved with the model and inherited", "[train]") {
  train("model", {"--steps=3", "--prefix", "count: "});
  std::string prefixed;
  for (const std::string& line : lines_of(slurp(*this / "train.en"))) prefixed += "count: " + line + '\n';
  train("by-hand", {"--steps=3", "--source", write("prefixed.en", prefixed)});
  CHECK(same_weights("model", "by-hand"));
  CHECK(heed::open_model(*this / "model").generation.prefix == "count: ");
  CHECK_THAT(train("tuned", {"--steps=1", "--init", *this / "model"}).err, ContainsSubstring("first pair  count: "));
}

TEST_CASE_METHOD(TrainingRun, "the starting model is scored first, and kept if nothing beats it", "[train]") {
  const Outcome outcome = run_heed({"train", "--source", *this / "train.en", "--target", *this / "train.de", "--init",
                                    tiny_model(), "--steps=4", "--learning-rate=0.5", "--out", *this / "ruined"});
  CHECK_THAT(outcome.err, ContainsSubstring("starting model: validation") && ContainsSubstring("never beat"));
  CHECK_THAT(outcome.out, ContainsSubstring("model of step 0 "));
  const heed::WeightMap kept = heed::open_model(*this / "ruined").weights;
  for (const auto& [name, tensor] : heed::open_model(tiny_model()).weights)
    CHECK(values_of(kept.at(name)) == values_of(tensor));
}

TEST_CASE("fine-tuning on another script adds its characters, and learns to write them", "[train]") {
  const Scratch scratch;
  const std::string model = GENERATE("marian", "t5", "format-1/model");
  CAPTURE(model);
  const std::string pair = scratch.write("pair.tsv", "two children\tδυο\n");
  const Words flags{"train",
                    "--init",
                    fixture(model),
                    "--data",
                    pair,
                    "--valid-data",
                    pair,
                    "--out",
                    scratch / "tuned",
                    "--steps=150",
                    "--learning-rate=0.03",
                    "--dropout=0",
                    "--keep=last",
                    "--threads=1"};
  CHECK_THAT(run_heed(flags + Words{"--pause-at=5"}).err, ContainsSubstring("now added: ") && ContainsSubstring(" δ"));
  REQUIRE(run_heed(flags + Words{"--resume"}).status == 0);
  CHECK(run_heed({"translate", "--model", scratch / "tuned", "two children"}).out == "δυο\n");
}

TEST_CASE_METHOD(TrainingRun, "a damaged byte or block in weights or in a checkpoint is found", "[train]") {
  train("model", {"--steps=4", "--pause-at=2"});
  const std::string file = GENERATE("model/model.safetensors", "model/checkpoint/state.safetensors");
  const std::string whole = slurp(*this / file);
  const auto flipped = [&](std::size_t at) {
    return std::string(whole).replace(at, 1, 1, static_cast<char>(whole[at] ^ 1));
  };
  const std::string digit = file.ends_with("model.safetensors") ? R"("step":")" : R"(\"step\":)";
  for (const std::string& bytes :
       {flipped(whole.size() - 3), flipped(whole.size() / 2), flipped(whole.find(digit) + digit.size()),
        std::string(whole).replace(whole.size() - 6000, 4096, 4096, '\0')}) {
    write(file, bytes);
    const Outcome outcome =
        run_heed(file.ends_with("model.safetensors") ? Words{"translate", "--model", *this / "model", "one"}
                                                     : command("model", {"--steps=4", "--resume"}));
    CHECK(outcome.status == 1);
    CHECK_THAT(outcome.err, ContainsSubstring(file) && ContainsSubstring("checksum"));
  }
}

TEST_CASE("weights that are not finite are refused by every command, by name") {
  const FixtureCopy copy("marian");
  heed::WeightMap weights = heed::as_weights(heed::read_safetensors(copy / "model.safetensors").tensors);
  heed::StoredTensor& tensor = weights.at("model.decoder.layers.0.fc1.weight");
  std::vector<float> values = values_of(tensor);
  values.back() = GENERATE(NAN, -HUGE_VALF);
  tensor = heed::owned_tensor(tensor.shape, values);
  heed::write_safetensors(copy / "model.safetensors", weights);
  const std::string text = copy.write("text", "two children\n");
  for (const Words& words :
       {Words{"info"}, Words{"translate", "a"}, Words{"attend", "a"}, Words{"export", "--output", copy / "out"},
        Words{"align", "--source", text, "--target", text}}) {
    const Outcome outcome = run_heed(words + Words{"--model", copy.folder()});
    CHECK(outcome.status == 1);
    CHECK_THAT(outcome.err, ContainsSubstring("'decoder.0.feed_forward.up.weight' has values that are infinite"));
  }
}
