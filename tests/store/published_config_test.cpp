// Settings in a published model's files are obeyed, or refused or warned of by name.
#include <heed/language_model.hpp>

#include <cmath>
#include <nlohmann/json.hpp>

#include "catch.hpp"
#include "fixtures.hpp"
#include "store/arch/architecture.hpp"
#include "store/gguf/gguf_model.hpp"
#include "store/model_folder.hpp"
#include "tokenize/tokenizer.hpp"

using namespace heed;
using namespace heed::test;
using nlohmann::json;

namespace {

const std::string text = "two children read a book";

/// A fixture with changes to one of its files, in which null removes a key.
struct Changed : FixtureCopy {
  Changed(const std::string& name, const char* changes, const std::string& file = "config.json")
      : FixtureCopy("architectures/" + name) {
    json settings = json::parse(slurp(path() / file));
    settings.merge_patch(json::parse(changes));
    write(file, settings.dump());
  }

  StoredModel open() const { return open_model(folder()); }
};

}  // namespace

TEST_CASE("a classifier's scores follow its problem type") {
  const auto top = [](const char* changes) {
    return TextModel(Changed("bert-text", changes).folder(), {.threads = 1}).predict(text).predictions.at(0).top;
  };
  const std::vector<ScoredToken> single = top("{}"), several = top(R"({"problem_type": "multi_label_classification"})"),
                                 numbers = top(R"({"problem_type": "regression"})");
  double total = 0;
  for (const ScoredToken& each : single) total += std::exp(each.logit);
  for (std::size_t i = 0; i < single.size(); ++i) {
    const double logit = single[i].logit;
    CHECK(single[i].score == Approx(std::exp(logit) / total));
    CHECK(several.at(i).score == Approx(1 / (1 + std::exp(-logit))));
    CHECK(numbers.at(i).score == logit);
  }
}

TEST_CASE("a window follows layer_types and Mistral's default") {
  const auto window = [](const char* name, const char* changes) { return Changed(name, changes).open().config.window; };
  CHECK(window("mistral", R"({"sliding_window": null})") == 4096);
  CHECK(window("qwen3", R"({"use_sliding_window": true, "sliding_window": 5, "max_window_layers": 28,
                            "layer_types": ["sliding_attention", "sliding_attention"]})") == 5);
  CHECK(window("qwen3", R"({"use_sliding_window": true, "sliding_window": 5, "max_window_layers": 0,
                            "layer_types": ["full_attention", "full_attention"]})") == 0);
  CHECK_THROWS_WITH(window("qwen3", R"({"layer_types": ["full_attention", "chunked_attention"]})"),
                    ContainsSubstring("'layer_types'"));
  const Changed unlimited("mistral", R"({"sliding_window": 12345})");
  unlimited.edit("config.json", "12345", "null");
  CHECK(unlimited.open().config.window == 0);
  CHECK(Changed("qwen2-yarn", R"({"original_max_position_embeddings": 24})")
            .open()
            .config.rotary_scaling.original_positions == 24);
}

TEST_CASE("a quantization is refused by name") {
  CHECK_THROWS_WITH(Changed("qwen3", R"({"quantization_config": {"quant_method": "fp8"}})").open(),
                    ContainsSubstring("quantization_config"));
}

TEST_CASE("other spellings of a class and an activation run") {
  CHECK(Changed("gpt2", R"({"activation_function": "gelu_fast"})").open().config ==
        Changed("gpt2", "{}").open().config);
  CHECK(Changed("llama-linear", R"({"architectures": ["LLaMAForCausalLM"]})").open().format == "llama");
}

TEST_CASE("a Llama may have biases in attention alone") {
  // Zeros in the place of the feed-forward layers' biases give the same model.
  const Changed plain("llama-llama3", "{}");
  StoredModel both = plain.open();
  both.config.linear_bias = true;
  for (const auto& [name, tensor] : WeightMap(both.weights)) {
    if (tensor.shape.size() != 2 || !name.starts_with("decoder.")) continue;
    const bool is_attention = name.find("attention") != name.npos;
    both.weights[replaced(name, ".weight", ".bias")] =
        owned_tensor({tensor.shape[0]}, std::vector(tensor.shape[0], is_attention ? 0.3F : 0.0F));
  }
  StoredModel alone = both;
  alone.config.linear_bias = false;
  alone.config.attention_bias = true;
  std::erase_if(alone.weights, [](const auto& entry) {
    return entry.first.find("feed_forward.") != std::string::npos && entry.first.ends_with(".bias");
  });
  export_pretrained(both, plain / "both");
  save_model(plain / "heed", alone);
  export_pretrained(open_model(plain / "heed"), plain / "alone");
  CHECK(json::parse(slurp(plain / "alone/config.json"))["mlp_bias"] == false);
  const auto score = [&](const char* name) {
    return LanguageModel(plain / name, {.threads = 1}).score(text).log_probability;
  };
  CHECK(score("alone") == Approx(score("both")).epsilon(1e-6));
  CHECK(score("alone") != Approx(score(".")).epsilon(1e-3));
}

TEST_CASE("a decoder's generation settings are obeyed or warned of") {
  const Changed narrow("gpt2", R"({"do_sample": true, "temperature": 9, "min_p": 1, "no_repeat_ngram_size": 1})",
                       "generation_config.json");
  const LanguageModel model(narrow.folder(), {.threads = 1}), usual(fixture("architectures/gpt2"), {.threads = 1});
  CHECK(model.warnings().empty());
  CHECK(model.generate(text, {.max_length = 9}).ids ==
        usual.generate(text, {.max_length = 9, .beam = 1, .no_repeat_ngram = 1}).ids);
  const Changed other("gpt2", R"({"typical_p": 0.5, "min_new_tokens": 3, "max_new_tokens": 9})",
                      "generation_config.json");
  CHECK_THAT(other.open().warnings.at(0), ContainsSubstring("does not apply typical_p, so"));
  save_model(other / "heed", other.open());
  CHECK(LanguageModel(other / "heed").generate(text, {.beam = 1}).ids ==
        usual.generate(text, {.max_length = 9, .min_length = 3, .beam = 1}).ids);
}

TEST_CASE("a model that does not sample is exported greedy, also from a heed folder") {
  const bool samples = GENERATE(false, true);
  const Changed copy("qwen3", samples ? R"({"do_sample": true})" : "{}", "generation_config.json");
  save_model(copy / "heed", copy.open());
  export_pretrained(open_model(copy / "heed"), copy / "out");
  CHECK(json::parse(slurp(copy / "out/generation_config.json")).value("do_sample", false) == samples);
}

TEST_CASE("GGUF has a start token where the tokenizer names none") {
  const bool is_stated = GENERATE(true, false);
  const Changed copy("qwen3", is_stated ? R"({"bos_token_id": 7})" : R"({"bos_token_id": null})");
  copy.write("generation_config.json", "{}");
  copy.write("tokenizer_config.json", R"({"bos_token": null, "eos_token": "<|endoftext|>"})");
  const StoredModel model = copy.open();
  REQUIRE(!model.target_tokenizer->named().bos);
  export_gguf(model, copy / "out.gguf");
  const std::string bytes = slurp(copy / "out.gguf"), key = "tokenizer.ggml.bos_token_id";
  REQUIRE(bytes.find(key) != bytes.npos);
  // The key is followed by four bytes for its type, and then its value.
  CHECK(bytes.at(bytes.find(key) + key.size() + 4) == (is_stated ? 7 : model.target_tokenizer->named().eos.value()));
}
