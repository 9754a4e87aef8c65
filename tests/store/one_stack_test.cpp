// Published decoders and encoders, in and out, against what transformers computes for the same weights.
#include <heed/pretrained.hpp>
#include <heed/runtime.hpp>

#include "catch.hpp"
#include "close.hpp"
#include "fixtures.hpp"
#include "store/arch/architecture.hpp"
#include "store/gguf/gguf_model.hpp"
#include "store/model_folder.hpp"
#include "tokenize/tokenizer.hpp"

using namespace heed;
using namespace heed::axes;
using namespace heed::test;
namespace fs = std::filesystem;

namespace {

const std::vector<std::string> decoders{"gpt2",  "llama-llama3", "llama-linear", "mistral", "qwen2-yarn",
                                        "qwen3", "qwen2-mixed",  "gpt-neox",     "gemma2",  "gemma3",
                                        "olmo2", "smollm3",      "phi3"};
const std::vector<std::string> encoders{"bert-bare",         "bert-masked",        "bert-text",
                                        "bert-tokens",       "distilbert-masked",  "distilbert-text",
                                        "roberta-text",      "xlm-roberta-masked", "mpnet-masked",
                                        "modernbert-masked", "modernbert-text",    "modernbert-tokens"};
const std::string prompt = "two children read a book";

std::string folder_of(const std::string& name) { return fixture("architectures/" + name); }

/// The pair that an encoder's expected values are for.
TextOrPair pair_for(const std::string& name) {
  return {name.starts_with("bert") || name.starts_with("distilbert") ? "two children [MASK] a book"
                                                                     : "two children <mask> a book",
          "die frau"};
}

struct Expected {
  explicit Expected(const std::string& name)
      : tensors(read_safetensors(folder_of(name) + "/expected.safetensors").tensors) {}

  std::vector<float> operator[](const std::string& key) const { return values_of(tensors.at(key)); }
  Tokens tokens(const std::string& key) const {
    const std::vector<float> values = (*this)[key];
    return {values.begin(), values.end()};
  }
  models::TokenIds<Seq> ids() const {
    return models::TokenIds<Seq>::from(tokens("ids"), Batch(1), Seq(tokens("ids").size()));
  }
  int classes() const { return static_cast<int>(tensors.at("log_probabilities").shape.back()); }

  RawTensors tensors;
};

std::vector<float> all_weights(const std::vector<LayerAttention>& layers) {
  std::vector<float> weights;
  for (const LayerAttention& layer : layers) weights.insert(weights.end(), layer.weights.begin(), layer.weights.end());
  return weights;
}

/// The largest error in the log probability of any token or class that `predict` gives.
double prediction_gap(const TextModel& model, const TextOrPair& input, const Expected& expected) {
  const std::vector<float> theirs = expected["log_probabilities"];
  const std::vector<Prediction> predictions = model.predict(input, expected.classes()).predictions;
  double worst = predictions.empty() ? HUGE_VAL : 0;
  for (const auto& prediction : predictions) {
    std::vector<double> ours(expected.classes());
    for (const ScoredToken& token : prediction.top) ours.at(token.id) = token.log_probability;
    worst = std::max(worst, gap(ours, std::span(theirs).subspan(prediction.position * ours.size(), ours.size())));
  }
  return worst;
}

}  // namespace

TEST_CASE("decoders give the tokens, probabilities, attention and greedy text that transformers gives") {
  const std::string name = GENERATE(from_range(decoders));
  CAPTURE(name);
  const LanguageModel model(folder_of(name), {.threads = 1});
  const Expected expected(name);
  const Tokens ids = expected.tokens("ids"), greedy = expected.tokens("greedy");
  REQUIRE(model.encode(prompt) == ids);
  CHECK(gap(all_weights(model.attention(prompt).decoder), expected["attention"]) < 1e-4);
  CHECK(prediction_gap(model, prompt, expected) < 1e-4);
  const int length = static_cast<int>(greedy.size());
  CHECK(model.generate(prompt, {.max_length = length, .min_length = length, .temperature = 0}).ids == greedy);

  const std::vector<float> theirs = expected["log_probabilities"];
  double total = 0;
  for (std::size_t i = 1; i < ids.size(); ++i) total += theirs[(i - 1) * expected.classes() + ids[i]];
  const Perplexity measured = model.perplexity({&prompt, 1});
  CHECK(-measured.loss * static_cast<double>(measured.tokens) == Approx(total).epsilon(1e-5));

  const Runtime runtime({.threads = 1});
  const models::Decoder<>& decoder = decoder_of(model);
  const auto states = decoder(expected.ids());
  CHECK(gap(states.value().to_vector(), expected["states"]) < 1e-4);
  CHECK(gap(decoder.output().log_probabilities(states).to_vector(), theirs) < 1e-4);
  CHECK_THROWS_AS(encoder_of(model), UsageError);
}

TEST_CASE("encoders give the tokens, probabilities and attention that transformers gives for a pair") {
  const std::string name = GENERATE(from_range(encoders));
  CAPTURE(name);
  const TextModel model(folder_of(name), {.threads = 1});
  const Expected expected(name);
  REQUIRE(model.encode(pair_for(name)) == expected.tokens("ids"));
  CHECK(gap(all_weights(model.attention(pair_for(name)).encoder), expected["attention"]) < 1e-4);
  if (name == "bert-bare") {
    CHECK_THROWS_WITH(model.predict(pair_for(name)), ContainsSubstring("without a head"));
  } else {
    CHECK(prediction_gap(model, pair_for(name), expected) < 1e-4);
  }
  CHECK_THROWS_AS(decoder_of(model), UsageError);
  CHECK_THROWS_AS(LanguageModel(model), UsageError);
}

TEST_CASE("an encoder's typed states are those of transformers") {
  const std::string name = GENERATE("distilbert-masked", "roberta-text", "xlm-roberta-masked");
  const TextModel model(folder_of(name), {.threads = 1});
  const Expected expected(name);
  CHECK(gap(encoder_of(model)(expected.ids()).value().to_vector(), expected["states"]) < 1e-4);
}

TEST_CASE("a text may fill the context and no more") {
  // RoBERTa's first two positions are not for text.
  const auto [name, context] =
      GENERATE(table<std::string, int>({{"gpt2", 64}, {"bert-text", 64}, {"roberta-text", 62}}));
  const TextModel model(folder_of(name), {.threads = 1});
  CHECK(model.context() == context);
  std::string text = "a";
  while (std::ssize(model.encode(text)) < context) text += 'a';
  CHECK(std::ssize(model.predict(text).ids) == context);
  // A classifier predicts in windows, but its attention is that of one pass.
  if (name == "gpt2") CHECK_THROWS_AS(model.predict(text + 'a'), Error);
  CHECK_THROWS_WITH(model.attention(text + 'a'), ContainsSubstring("context is " + std::to_string(context)));
}

TEST_CASE("int8 stays near float32") {
  const std::string name = GENERATE(from_range(decoders), from_range(encoders.begin() + 1, encoders.end()));
  CAPTURE(name);
  const TextModel model(folder_of(name), {.threads = 1, .precision = Precision::int8});
  // These two attend sharply, which makes much of a small error.
  const double bound = name == "phi3" || name == "modernbert-masked" ? 1.5 : 0.15;
  CHECK(prediction_gap(model, model.kind() == AttentionKind::decoder ? prompt : pair_for(name), Expected(name)) <
        bound);
}

TEST_CASE("a setting that would change the numbers is refused by name") {
  const auto refused = [](const std::string& name, const char* old, const char* fresh, const char* cause) {
    const FixtureCopy copy("architectures/" + name);
    copy.edit("config.json", old, fresh);
    CHECK_THROWS_WITH(open_model(copy.folder()), ContainsSubstring(cause));
  };
  refused("llama-linear", R"("linear")", R"("axial")", "the rope type 'axial'");
  refused("gpt2", R"(layer_idx": false)", R"(layer_idx": true)", "scale_attn_by_inverse_layer_idx");
  refused("bert-bare", "{", R"({"position_embedding_type": "relative_key",)", "position_embedding_type");
  refused("bert-bare", "BertModel", "BertForMultipleChoice", "the architecture BertForMultipleChoice");
  refused("roberta-text", R"(position_embeddings": 64)", R"(position_embeddings": 40)", "has shape");
  refused("bart", R"(position_embeddings": 64)", R"(position_embeddings": 40)", "has shape");
}

TEST_CASE("a decoder goes through a heed folder and out again as transformers saved it") {
  const std::string name = GENERATE(from_range(decoders));
  CAPTURE(name);
  const Scratch scratch;
  const StoredModel model = open_model(folder_of(name));
  save_model(scratch / "heed", model);
  export_pretrained(open_model(scratch / "heed"), scratch / "out");
  const RawTensors ours = read_safetensors(scratch / "out/model.safetensors").tensors;
  const RawTensors theirs = read_safetensors(folder_of(name) + "/model.safetensors").tensors;
  REQUIRE(ours.size() == theirs.size());
  for (const auto& [key, tensor] : theirs) {
    CHECK(ours.at(key).shape == tensor.shape);
    // Gemma's gains go through a sum with 1.
    CHECK(gap(values_of(ours.at(key)), values_of(tensor)) <= (name.starts_with("gemma") ? 2e-7 : 0));
  }
  CHECK(open_model(scratch / "out").format == model.format);
  CHECK(prediction_gap(TextModel(scratch / "out", {.threads = 1}), prompt, Expected(name)) < 1e-4);
}

TEST_CASE("a GGUF file has the bytes that llama.cpp's writer gives") {
  const Scratch scratch;
  const StoredModel model = open_model(folder_of("llama-linear"));
  export_gguf(model, scratch / "out.gguf");
  CHECK((slurp(scratch / "out.gguf") == slurp(folder_of("llama-linear") + "/expected.gguf")));
  CHECK_THROWS_WITH(export_gguf(model, scratch / "out.gguf"), ContainsSubstring("there already"));
}

TEST_CASE("a decoder is the same model after it has been written as GGUF") {
  const std::string name = GENERATE(from_range(decoders));
  CAPTURE(name);
  const Scratch scratch;
  const int context = export_gguf(open_model(folder_of(name)), scratch / "out.gguf");
  const TextModel model(scratch / "out.gguf", {.threads = 1});
  CHECK(model.context() == context);
  REQUIRE(model.encode(prompt) == Expected(name).tokens("ids"));
  const auto saved = PipelineTokenizer::from_files(open_model(scratch / "out.gguf").target_tokenizer->files());
  CHECK(saved->encode_text(prompt).ids == Expected(name).tokens("ids"));
  // A window has become the context, and the text may not fit that.
  if (name != "mistral" && name != "qwen2-mixed") CHECK(prediction_gap(model, prompt, Expected(name)) < 1e-4);
}

TEST_CASE("each of GGUF's quantized formats decodes as in llama.cpp's own package") {
  const GgufFile file = read_gguf(fixture("gguf/blocks.gguf"));
  REQUIRE(file.tensors.size() == 22);
  for (const auto& [name, tensor] : file.tensors) {
    if (name.ends_with(".floats")) continue;
    CAPTURE(name);
    QuantizedRow row(256);
    decode_row(*tensor.format, tensor.bytes.read().get(), row);
    const auto zero = static_cast<float>(1 << (tensor.format->bits - 1));
    CHECK(tensor.format->is_symmetric == (row.offsets[0] == -zero * row.scales[0]));
    CHECK(std::ranges::max(row.codes) < 1 << tensor.format->bits);
    std::vector<float> ours(256);
    widen_row(row, ours.data());
    const std::vector<float> theirs =
        values_of(RawTensor{DType::f32, {256}, file.tensors.at(name + ".floats").bytes.read});
    CHECK(gap(ours, theirs) <= 1e-6 * gap(theirs, std::vector<float>(256)));
  }
}

TEST_CASE("a GGUF file of mixed formats gives what transformers gives for its weights") {
  const Expected expected("../gguf");
  const std::string file = fixture("gguf/mixed.gguf");
  const TextModel widened(file, {.threads = 1, .dequantize = true}), narrow(file, {.threads = 1});
  REQUIRE(narrow.encode(prompt) == expected.tokens("ids"));
  CHECK(prediction_gap(widened, prompt, expected) < 1e-4);
  CHECK(prediction_gap(narrow, prompt, expected) < 0.1);
  CHECK(prediction_gap(TextModel(file, {.threads = 1, .precision = Precision::int4}), prompt, expected) >
        prediction_gap(narrow, prompt, expected));
  const Scratch scratch;
  const auto [precision, bound] = GENERATE(std::pair{Precision::int8, 0.15}, std::pair{Precision::int4, 1.0});
  export_gguf(open_model(file), scratch / "out.gguf", precision);
  CHECK(fs::file_size(scratch / "out.gguf") < 16'000);
  CHECK(prediction_gap(TextModel(scratch / "out.gguf", {.threads = 1}), prompt, expected) < bound);
}

TEST_CASE("a damaged GGUF file is refused, with its name") {
  const Scratch scratch;
  const std::string bytes = slurp(fixture("gguf/mixed.gguf"));
  const auto refused = [&](const std::string& damaged, const char* cause) {
    CHECK_THROWS_WITH(TextModel(scratch.write("a.gguf", damaged)),
                      ContainsSubstring("a.gguf") && ContainsSubstring(cause));
  };
  for (const std::size_t size : {std::size_t{10}, std::size_t{900}, bytes.size() - 40})
    refused(bytes.substr(0, size), "cut off");
  refused("<html>", "download it again");
  CHECK_THROWS_WITH(TextModel(scratch.path().string()), ContainsSubstring("name the file " + scratch / "a.gguf"));
  refused(replaced(bytes, "llama", "mamba"), "the architecture 'mamba'");
  refused(replaced(bytes, "blk.0.attn_v.weight", "blk.0.attn_w.weight"), "blk.0.attn_v.weight");
  refused(std::string(bytes).replace(8, 8, 8, '\x7f'), "more than 65,536");
}

TEST_CASE("drafts from the prompt change no token") {
  const std::string name = GENERATE("gpt2", "gemma3", "gpt-neox");
  const LanguageModel model(folder_of(name), {.threads = 1});
  const auto [temperature, penalty] = GENERATE(std::pair{0.0F, 1.0F}, std::pair{0.0F, 1.1F}, std::pair{0.3F, 1.0F});
  // This passes the end of the context too.
  GenerateOptions options{
      .max_length = 90, .min_length = 90, .temperature = temperature, .repetition_penalty = penalty};
  const Tokens drafted = model.generate(prompt + ' ' + prompt, options).ids;
  options.draft = false;
  CHECK(drafted == model.generate(prompt + ' ' + prompt, options).ids);
}

TEST_CASE("an answer is the span whose ends transformers finds the likeliest") {
  const Expected expected("distilbert-answers");
  const TextOrPair pair = pair_for("distilbert");
  const Scratch scratch;
  export_pretrained(open_model(folder_of("distilbert-answers")), scratch.path());
  const TextModel model(scratch.path().string(), {.threads = 1});
  const Predictions result = model.predict(pair, 2);
  const std::vector<float> logits = expected["logits"];
  for (const Prediction& prediction : result.predictions) {
    for (const ScoredToken& end : prediction.top)
      CHECK(end.logit == Approx(logits[2 * prediction.position + end.id]).margin(1e-4));
  }
  REQUIRE(result.entities.size() == 1);
  CHECK_THAT(*pair.pair, ContainsSubstring(result.entities[0].text));
  CHECK_THROWS_WITH(model.predict("two"), ContainsSubstring("--pair"));
}

TEST_CASE("GGUF has the names that llama.cpp looks for") {
  const auto [name, key, pre_tokenizer] = GENERATE(table<std::string, std::string, std::string>(
      {{"gpt2", "blk.1.attn_qkv.bias", "gpt-2"},
       {"llama-llama3", "rope_freqs.weight", "llama-bpe"},
       {"qwen2-yarn", "qwen2.rope.scaling.original_context_length", "qwen2"},
       {"qwen3", "blk.1.attn_k_norm.weight", "qwen2"}}));
  const Scratch scratch;
  export_gguf(open_model(folder_of(name)), scratch / "out.gguf");
  const std::string bytes = slurp(scratch / "out.gguf");
  for (const std::string& text : {key, pre_tokenizer}) CHECK(bytes.find(eight_bytes(text.size()) + text) != bytes.npos);
}

TEST_CASE("what would run differently in llama.cpp is refused, and nothing is written") {
  const Scratch scratch;
  const auto refused = [&](const std::string& name, const char* file, const char* old, const char* fresh,
                           const char* cause) {
    const FixtureCopy copy("architectures/" + name);
    copy.edit(file, old, fresh);
    CHECK_THROWS_WITH(export_gguf(open_model(copy.folder()), scratch / "out.gguf"), ContainsSubstring(cause));
  };
  refused("gpt2", "config.json", "gelu_new", "relu", "gelu_new");
  refused("qwen3", "config.json", "silu", "relu", "SiLU");
  refused("qwen2-yarn", "config.json", R"("factor")", R"("beta_fast": 16, "factor")", "YaRN");
  refused("qwen3", "tokenizer.json", "'ll|", "", "pre-tokenizer");
  refused("gpt2", "tokenizer.json", R"("normalizer": null)", R"("normalizer": {"type": "Lowercase"})", "Lowercase");
  CHECK_THROWS_AS(export_gguf(open_model(fixture("t5")), scratch / "out.gguf"), UsageError);
  CHECK(fs::is_empty(scratch.path()));
}
