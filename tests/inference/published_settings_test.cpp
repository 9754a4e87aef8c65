// What the files of a published translation model ask for, beside its weights.
#include <heed/translator.hpp>

#include <nlohmann/json.hpp>

#include "catch.hpp"
#include "store/fixtures.hpp"
#include "store/model_folder.hpp"
#include "support/json.hpp"
#include "tokenize/tokenizer.hpp"

using namespace heed;
using namespace heed::test;

TEST_CASE("added tokens and generation settings give the ids and the output of transformers") {
  for (const JsonObject& each : JsonObject::read(fixture("settings.json")).get<std::vector<JsonObject>>("cases")) {
    const FixtureCopy copy(each.get<std::string>("model"));
    const auto files = each.get<JsonObject>("files");
    for (const std::string& name : files.keys()) copy.write(name, files.get<std::string>(name));
    CAPTURE(each.text_of("model"), each.text_of("files"), each.text_of("output"));
    const StoredModel model = open_model(copy.folder());
    const auto text = each.get<std::string>("text");
    CHECK(model.warnings.empty());
    CHECK(model.source_tokenizer->encode(text) == each.get<Tokens>("source"));

    const auto output = each.get<Tokens>("output");
    const Hypothesis ours = Translator(copy.folder(), {.threads = 1}).translate(text).hypotheses.front();
    CHECK(ours.tokens == std::ssize(output));
    CHECK(ours.text == model.target_tokenizer->decode(output));
  }
}

TEST_CASE("a generation setting that heed does not apply gets a warning") {
  const FixtureCopy copy("marian");
  copy.edit("generation_config.json", "{",
            R"({"num_beam_groups": 2, "do_sample": false, "sequence_bias": [[[3], 1.0]],)");
  CHECK_THAT(open_model(copy.folder()).warnings.at(0),
             ContainsSubstring("does not apply num_beam_groups, sequence_bias,"));
}

TEST_CASE("a T5 may lack the rows of its sentinels, and MarianMT has 1,024 positions unless it says") {
  const FixtureCopy t5("t5");
  t5.write("tokenizer_config.json", "{}");
  const StoredModel model = open_model(t5.folder());
  CHECK(model.source_tokenizer->size() <= model.config.vocabulary);
  CHECK(model.source_tokenizer->encode("a book") == open_model(fixture("t5")).source_tokenizer->encode("a book"));

  const FixtureCopy marian("marian");
  marian.edit("config.json", R"("max_position_embeddings": 512,)", "");
  CHECK(open_model(marian.folder()).generation.max_source_length == 1024);
}

TEST_CASE("a T5's tokenizer.json is obeyed, though a spiece.model lies beside it") {
  const FixtureCopy copy("t5");
  auto description = nlohmann::json::parse(R"({"normalizer": {"type": "Lowercase"},
    "pre_tokenizer": {"type": "Metaspace", "replacement": "▁"}, "decoder": {"type": "Metaspace", "replacement": "▁"},
    "added_tokens": [{"id": 0, "content": "<pad>", "special": true}, {"id": 1, "content": "</s>", "special": true},
                     {"id": 5, "content": "<extra_id_0>", "special": true}, {"id": 6, "content": "zz", "special": false}],
    "model": {"type": "Unigram", "unk_id": 2, "vocab": [["<pad>", 0], ["</s>", 0], ["<unk>", 0], ["▁a", -1], ["b", -1]]}})");
  copy.write("tokenizer.json", description.dump());
  const StoredModel model = open_model(copy.folder());
  CHECK(model.source_tokenizer->encode("AB<extra_id_0>zz") == Tokens{3, 4, 5, 6, 1});
  CHECK(std::ranges::count(model.generation.suppressed, 6) == 0);

  description["normalizer"]["type"] = "Nmt";
  copy.write("tokenizer.json", description.dump());
  CHECK_THROWS_WITH(open_model(copy.folder()), ContainsSubstring("the normalizer 'Nmt'"));
}
