// Hugging Face folders, in and out.
#include <array>

#include <heed/error.hpp>

#include <nlohmann/json.hpp>
#include "store/arch/architecture.hpp"
#include "store/languages.hpp"
#include "store/model_folder.hpp"

#include <heed/runtime.hpp>
#include <heed/translator.hpp>

#include "catch.hpp"
#include "fixtures.hpp"
#include "inference/passes.hpp"
#include "inference/search/stepper.hpp"
#include "model/models.hpp"
#include "support/json.hpp"
#include "tokenize/learn.hpp"

using namespace heed;
using namespace heed::test;
namespace fs = std::filesystem;

namespace {

// The pair that the fixtures' expected values are for.
const std::string source_text = "two children read a book";
const std::string target_text = "zwei kinder lesen ein buch";

Tokens tokens_of(const RawTensor& tensor) {
  const std::vector<float> values = values_of(tensor);
  return {values.begin(), values.end()};
}

double score_of(const StoredModel& model) {
  const Translator translator(std::make_shared<LoadedModel>(model, LoadOptions{.threads = 1}));
  return translator.score({&source_text, 1}, {&target_text, 1}, {.prefix = ""}).front().log_probability;
}

/// As `heed train` would make it, but for its random weights.
StoredModel native_model(NormPlacement norm, bool shared, bool tied, TokenizerKind kind = TokenizerKind::bpe) {
  const std::vector<std::string> lines{source_text, target_text};
  const auto learn = [&](std::span<const std::string> text) {
    return learn_tokenizer(text, {.kind = kind, .size = 0, .min_frequency = 1, .warn = {}});
  };
  StoredModel model;
  model.source_tokenizer = learn(std::span(lines).first(shared ? 2 : 1));
  model.target_tokenizer = shared ? model.source_tokenizer : learn(std::span(lines).last(1));
  ModelConfig& config = model.config;
  config.source_vocabulary = model.source_tokenizer->size();
  config.vocabulary = model.target_tokenizer->size();
  config.encoder_layers = config.layers = 2;
  config.width = 8;
  config.norm = norm;
  config.share_embeddings = shared;
  config.tie_output = tied;
  model.weights = noisy_weights(config);
  return model;
}

}  // namespace

TEST_CASE("pretrained models give the tokens, probabilities and attention that transformers gives") {
  const std::string name = GENERATE("marian", "marian-legacy", "t5", "t5-gated", "architectures/bart",
                                    "architectures/pegasus", "architectures/mt5");
  CAPTURE(name);
  const StoredModel model = open_model(fixture(name));
  const RawTensors expected = read_safetensors(fixture(name + "/expected.safetensors")).tensors;
  const Tokens source = model.source_tokenizer->encode(source_text);
  const Tokens target = model.target_tokenizer->encode(target_text);
  REQUIRE(source == tokens_of(expected.at("source")));
  REQUIRE(target == tokens_of(expected.at("target")));

  const Runtime runtime({.threads = 1});
  const ConditionedModel loaded(std::make_shared<LoadedModel>(model, LoadOptions{.threads = 1}));
  const std::vector<float> all_steps = values_of(expected.at("log_probabilities"));
  constexpr std::array only_row{0};
  const auto stepper = loaded.stepper();
  stepper->start(std::array{std::span(source)});
  double score = 0;
  for (std::size_t step = 0; step < target.size(); ++step) {
    if (step > 0) stepper->advance(only_row, {&target[step - 1], 1});
    const std::vector<float> ours = stepper->log_probabilities({0, 1}).to_vector();
    const auto theirs = std::span(all_steps).subspan(step * ours.size(), ours.size());
    CHECK(gap(ours, theirs) < 1e-5);
    score += theirs[target[step]];
  }
  CHECK(score_of(model) == Approx(score).epsilon(1e-5));
  AttentionMaps maps;
  inference::record_attention(loaded, inference::pair_input(source, target), {}, maps);
  CHECK(gap(maps.cross.back().weights, values_of(expected.at("last_cross_attention"))) < 1e-4);
}

TEST_CASE("generation defaults come from generation_config.json, or else config.json") {
  const FixtureCopy copy("marian");
  const StoredModel model = open_model(copy.folder());
  CHECK(model.generation.beam == 4);
  CHECK(model.generation.max_length == 19);
  CHECK(model.generation.suppressed == Tokens{*model.target_tokenizer->special().padding});
  CHECK(!model.config.start_token);

  fs::remove(copy / "generation_config.json");
  copy.edit("config.json", "{", R"({"num_beams": 6,)");
  CHECK(open_model(copy.folder()).generation.beam == 6);
}

TEST_CASE("a Hugging Face folder that heed cannot run is refused with the cause") {
  const auto refused = [](const char* old, const char* fresh, const char* cause) {
    const FixtureCopy copy("marian");
    copy.edit("config.json", old, fresh);
    CHECK_THROWS_WITH(open_model(copy.folder()), ContainsSubstring("config.json") && ContainsSubstring(cause));
  };
  refused("MarianMTModel", "MarianForCausalLM", "the architecture MarianForCausalLM");
  refused(R"("marian")", R"("fsmt")", "model type 'fsmt'");
  refused(R"("swish")", R"("mish")", "no activation 'mish'");
  refused(R"("decoder_ffn_dim": 12)", R"("decoder_ffn_dim": 24)", "needs them to be equal");
  refused(R"("d_model": 8)", R"("d_model": 32768)", "has shape");
  refused(R"("encoder_layers": 2)", R"("encoder_layers": 1)", "has no place");

  const FixtureCopy sharded("t5");
  fs::remove(sharded / "model-00002-of-00002.safetensors");
  CHECK_THROWS_WITH(open_model(sharded.folder()), ContainsSubstring("model-00002-of-00002.safetensors: "));
  fs::remove(sharded / "model.safetensors.index.json");
  CHECK_THROWS_WITH(open_model(sharded.folder()), ContainsSubstring("the weights are missing"));
}

TEST_CASE("exporting a MarianMT model gives back the tensors that transformers saved") {
  const Scratch scratch;
  export_pretrained(open_model(fixture("marian")), scratch.path());
  const RawTensors ours = read_safetensors(scratch / "model.safetensors").tensors;
  const RawTensors theirs = read_safetensors(fixture("marian/model.safetensors")).tensors;
  REQUIRE(ours.size() == theirs.size());
  for (const auto& [name, tensor] : theirs) {
    CHECK(ours.at(name).shape == tensor.shape);
    CHECK(values_of(ours.at(name)) == values_of(tensor));
  }
  CHECK(nlohmann::json::parse(slurp(scratch / "vocab.json")) ==
        nlohmann::json::parse(slurp(fixture("marian/vocab.json"))));
}

TEST_CASE("an exported model keeps its scores, and has padding last") {
  const int which = GENERATE(0, 1, 2, 3, 4);
  const auto norm = GENERATE(NormPlacement::pre, NormPlacement::post);
  CAPTURE(which, norm);
  const StoredModel model =
      which < 4 ? native_model(norm, which % 2 == 0, which < 2) : open_model(fixture("marian-legacy"));
  const Scratch scratch;
  export_pretrained(model, scratch / "out");
  const StoredModel exported = open_model(scratch / "out");
  CHECK(exported.format == (model.config.norm == NormPlacement::pre ? "pegasus" : "marian"));
  CHECK(exported.target_tokenizer->special().padding == exported.config.vocabulary - 1);
  CHECK(score_of(exported) == Approx(score_of(model)).epsilon(1e-5));
}

TEST_CASE("a model of T5's blocks, whose embeddings and scores are scaled, goes out as T5 and keeps its scores") {
  StoredModel model = native_model(NormPlacement::pre, true, GENERATE(true, false));
  ModelConfig& config = model.config;
  config.positions = Positions::relative;
  config.norm_kind = nn::NormKind::rms;
  config.gated = true;
  config.linear_bias = false;
  config.head_dim = 3;
  config.start_token = 0;
  model.weights = noisy_weights(config);
  const Scratch scratch;
  for (const auto* name : {"out", "again"}) {
    export_pretrained(model, scratch / name);
    const StoredModel exported = open_model(scratch / name);
    CHECK((exported.format == "t5" && exported.config.vocabulary == config.vocabulary));
    CHECK(score_of(exported) == Approx(score_of(model)).epsilon(1e-5));
    model = exported;
  }
  config.share_embeddings = false;
  CHECK_THROWS_WITH(export_pretrained(model, scratch / "apart"), ContainsSubstring("--blocks original"));
}

TEST_CASE("an exported T5, mT5, BART or Pegasus opens as it was") {
  const StoredModel model = open_model(
      fixture(GENERATE("t5", "t5-gated", "architectures/mt5", "architectures/bart", "architectures/pegasus")));
  const Scratch scratch;
  export_pretrained(model, scratch.path());
  const StoredModel exported = open_model(scratch.path().string());
  CHECK(exported.format == (model.format == "mt5" ? "t5" : model.format));
  CHECK(exported.generation.first_token == model.generation.first_token);
  CHECK(exported.config == model.config);
  for (const auto& [name, tensor] : model.weights) CHECK(values_of(exported.weights.at(name)) == values_of(tensor));
  CHECK(score_of(exported) == score_of(model));
}

TEST_CASE("multilingual translators give what transformers gives, and keep their languages") {
  const auto [name, from, to] = GENERATE(table<std::string, std::string, std::string>({{"nllb", "eng_Latn", "deu_Latn"},
                                                                                       {"m2m100", "en", "de"},
                                                                                       {"mbart50", "en_XX", "de_DE"},
                                                                                       {"mbart", "en_XX", "de_DE"}}));
  CAPTURE(name);
  const std::string folder = fixture("architectures/" + name);
  const RawTensors expected = read_safetensors(folder + "/expected.safetensors").tensors;
  StoredModel model = open_model(folder);
  choose_languages(model, from, to);
  CHECK(model.source_tokenizer->encode(source_text) == tokens_of(expected.at("source")));
  Tokens target = tokens_of(expected.at("target"));
  // The first mBART's labels end with the language, which is then the decoder's first input.
  if (name == "mbart") target.pop_back();
  REQUIRE(model.target_tokenizer->encode(target_text) == target);
  CHECK(model.target_tokenizer->decode(target) == target_text);
  const std::vector<float> all = values_of(expected.at("log_probabilities"));
  double score = 0;
  for (std::size_t step = 0; step < target.size(); ++step) score += all[step * model.config.vocabulary + target[step]];

  const Scratch scratch;
  save_model(scratch / "heed", model);
  export_pretrained(open_model(scratch / "heed"), scratch / "out");
  CHECK(open_model(scratch / "out").format == model.format);
  for (const Translator& each :
       {Translator(folder, {.threads = 1, .source_language = from, .target_language = to}),
        Translator(scratch / "heed", {.threads = 1}), Translator(scratch / "out", {.threads = 1})}) {
    CHECK(each.score({&source_text, 1}, {&target_text, 1}).front().log_probability == Approx(score).epsilon(1e-5));
    const AttentionMaps maps = each.attention(source_text, {.target = target_text});
    CHECK(std::ranges::count(maps.source, -1, &AttendedToken::word) == 2);
    CHECK_THAT(each.translate(source_text, {.max_length = 4}).text(),
               !ContainsSubstring(to + "_") && !ContainsSubstring("_DE") && !ContainsSubstring("_Latn"));
  }
  CHECK_THROWS_WITH(Translator(folder),
                    ContainsSubstring("needs --source-language") && ContainsSubstring(" " + from + " "));
  CHECK_THROWS_WITH(Translator(folder, {.target_language = to + "-CH"}), ContainsSubstring("but it has " + to));
  CHECK_THROWS_WITH(Translator(folder, {.target_language = "des"}), ContainsSubstring("'des'. Its codes are"));
  CHECK_THROWS_WITH(Translator(fixture("t5"), {.target_language = to}), ContainsSubstring("no language codes"));
}

TEST_CASE("a model that no architecture can express is refused, and nothing is written") {
  const Scratch scratch;
  StoredModel model = native_model(NormPlacement::pre, true, true, TokenizerKind::word);
  model.config.head_dim = 3;
  CHECK_THROWS_WITH(export_pretrained(model, scratch / "out"),
                    ContainsSubstring("--tokenizer bpe") && ContainsSubstring("--head-dim"));
  model.config.gated = true;
  CHECK_THROWS_WITH(export_pretrained(model, scratch / "out"), ContainsSubstring("a kind that no format has"));
  CHECK(fs::is_empty(scratch.path()));
}

TEST_CASE("an exported MarianMT model keeps its added tokens") {
  const FixtureCopy copy("marian");
  copy.edit("tokenizer_config.json", R"("added_tokens_decoder": {)",
            R"("added_tokens_decoder": {"2": {"content": ">>deu<<"},)");
  const StoredModel model = open_model(copy.folder());
  export_pretrained(model, copy / "out");
  const Tokens tokens = open_model(copy / "out").source_tokenizer->encode("two >>deu<<");
  CHECK(tokens == model.source_tokenizer->encode("two >>deu<<"));
  CHECK(std::ranges::count(tokens, 2) == 1);
}

TEST_CASE("BART goes no further than its table of positions") {
  const Translator translator(fixture("architectures/bart"), {.threads = 1});
  std::string text = source_text;
  for (int i = 0; i < 10; ++i) text += ' ' + source_text;
  CHECK_THROWS_WITH(translator.score(std::vector{text}, std::vector{target_text}),
                    ContainsSubstring("the limit is 64"));
  CHECK_THROWS_WITH(translator.attention(source_text, {.target = text}), ContainsSubstring("the limit is 64"));
  CHECK_THROWS_WITH(translator.translate(source_text, {.max_length = 65}), ContainsSubstring("from 1 to 64"));
  CHECK(translator.translate(source_text, {.min_length = 63}).hypotheses.front().tokens == 64);
  CHECK_THAT(translator.translate(text).warnings.at(0), ContainsSubstring("translated in 4 pieces"));
}
