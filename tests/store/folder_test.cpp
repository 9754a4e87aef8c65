// heed's own model folders.
#include <fstream>

#include <heed/error.hpp>
#include <heed/translator.hpp>

#include "catch.hpp"
#include "fixtures.hpp"
#include "store/model_folder.hpp"
#include "tokenize/tokenizer.hpp"

using namespace heed;
using namespace heed::test;
namespace fs = std::filesystem;

namespace {

/// A heed folder, with the shape and tokenizers of the MarianMT fixture.
struct Saved : Scratch {
  Saved() { save_model(path(), open_model(fixture("marian"))); }

  void open() const { open_model(path().string()); }
  void open_with(const std::string& old, const std::string& fresh) const {
    write("config.json", replaced(config, old, fresh));
    open();
  }

  std::string config;
};

}  // namespace

TEST_CASE("a saved model opens as it was, and saves to the same bytes") {
  const std::string name = GENERATE("marian", "marian-legacy", "t5", "t5-gated");
  CAPTURE(name);
  const Scratch scratch;
  const StoredModel original = open_model(fixture(name));
  save_model(scratch / "first", original);
  const StoredModel copy = open_model(scratch / "first");
  CHECK(copy.format == "heed");
  CHECK(copy.config == original.config);
  CHECK(copy.generation == original.generation);
  CHECK(copy.target_tokenizer->encode("zwei kinder") == original.target_tokenizer->encode("zwei kinder"));
  for (const auto& [key, tensor] : original.weights) CHECK(values_of(copy.weights.at(key)) == values_of(tensor));

  save_model(scratch / "second", copy);
  for (const auto& entry : fs::directory_iterator(scratch / "first")) {
    CHECK(slurp(entry) == slurp(scratch.path() / "second" / entry.path().filename()));
  }
}

TEST_CASE("any file of a folder that is missing, empty or cut off is named") {
  const Saved saved;
  const std::vector<fs::path> files(fs::directory_iterator(saved.path()), {});
  REQUIRE(files.size() == 6);
  for (const fs::path& file : files) {
    const std::string name = file.filename();
    const std::string whole = slurp(file);
    CAPTURE(name);
    for (const std::size_t size : {std::size_t{0}, std::size_t{5}, whole.size() / 2, whole.size() - 2}) {
      saved.write(name, whole.substr(0, size));
      CHECK_THROWS_WITH(saved.open(), ContainsSubstring(name + ": ") && ContainsSubstring("cut off"));
    }
    fs::remove(file);
    CHECK_THROWS_WITH(saved.open(), ContainsSubstring(name + ": "));
    saved.write(name, whole);
    CHECK_NOTHROW(saved.open());
  }
}

TEST_CASE("an edited config.json is refused with the cause") {
  Saved saved;
  saved.config = slurp(saved / "config.json");
  const auto refused = [&](const std::string& old, const std::string& fresh, const std::string& cause) {
    CAPTURE(fresh);
    CHECK_THROWS_WITH(saved.open_with(old, fresh), ContainsSubstring("config.json") && ContainsSubstring(cause));
  };
  refused(R"("format_version": 1)", R"("format_version": 4)", "newer than this heed reads (3); update heed");
  refused(R"("format_version": 1)", R"("format_version": "1")", "'format_version' must be a whole number");
  refused(R"("width": 8)", R"("width": 16)", "has shape");
  refused(R"("width": 8)", R"("width": 2000000000)", "the width is 2000000000");
  refused(R"("width": 8)", R"("width": 99999999999999)", "'width' must be a whole number");
  refused(R"("width": 8)", R"("widht": 8)", "'width' is missing");
  refused(R"("width": 8)", R"("width": 8, "experts": 4)", "knows no setting 'experts'");
  refused(R"("heads": 2)", R"("heads": 0)", "the number of heads is 0");
  refused(R"("heads": 2)", R"("heads": 4)", "has been changed");
  refused(R"("encoder_layers": 2)", R"("encoder_layers": 200)", "'encoder.2.self_attention_norm.weight' is missing");
  refused(R"("encoder_layers": 2)", R"("encoder_layers": 1)", "has no place in the model");
  refused(R"("swish")", R"("tanh")", "'activation' cannot be 'tanh'");
  refused(R"("beam": 4)", R"("beam": 0)", "the beam is 0");
  refused(R"("beam": 4)", R"("beam": 1001)", "the beam is 1001");
  refused(R"("vocab.json")", R"("../vocab.json")", "not a plain file name");

  saved.open_with(R"("beam": 4)", R"("beam": 2)");
  CHECK(open_model(saved.path().string()).generation.beam == 2);
}

TEST_CASE("what is not a model folder is told apart") {
  const Scratch scratch;
  CHECK_THROWS_WITH(open_model(scratch / "none"), ContainsSubstring("no such folder") && !ContainsSubstring("pull"));
  CHECK_THROWS_WITH(open_model(scratch.write("config.json", "{}")), ContainsSubstring("give the folder"));
  CHECK_THROWS_WITH(open_model(scratch.path().string()), ContainsSubstring("describes no model"));
}

TEST_CASE("weights that are overwritten in place stop a model that is loading, and leave one that has loaded") {
  const Saved saved;
  const StoredModel opened = open_model(saved.path().string());
  const Translator loaded(saved.path().string(), {.threads = 1});
  const auto score = [&] { return loaded.translate("two children").hypotheses.at(0).log_probability; };
  const double before = score();
  std::ofstream(saved / "model.safetensors") << "cut short";
  CHECK(score() == before);
  CHECK_THROWS_WITH(opened.weights.at("embedding.weight").read(),
                    ContainsSubstring("model.safetensors: the file was overwritten"));
}
