// Adapters, embeddings, entities and choices, against the Python libraries.
#include <fstream>
#include <nlohmann/json.hpp>

#include <heed/pretrained.hpp>

#include "catch.hpp"
#include "close.hpp"
#include "inference/make_translator.hpp"
#include "metrics/classes.hpp"
#include "store/fixtures.hpp"
#include "tokenize/encoder_input.hpp"

namespace heed::test {
namespace {

using Numbers = std::vector<double>;

const nlohmann::json& from_python() {
  static const nlohmann::json all = nlohmann::json::parse(std::ifstream(fixture("fine-tuning/expected.json")));
  return all;
}

std::vector<std::string> python_texts() { return from_python()["texts"]; }

Numbers logits_by_id(const Prediction& prediction) {
  Numbers logits(prediction.top.size());
  for (const ScoredToken& token : prediction.top) logits[token.id] = token.logit;
  return logits;
}

}  // namespace

TEST_CASE("an adapter of peft gives peft's logits") {
  const std::string name = GENERATE("gpt2", "qwen3", "bert-text");
  const TextModel model(fixture("fine-tuning/" + name));
  CHECK(gap(logits_by_id(model.predict(python_texts()[0], 1000).predictions[0]),
            from_python()["adapters"][name].get<Numbers>()) < 1e-4);
}

TEST_CASE("an adapter that heed cannot apply is refused by name") {
  const auto [old, fresh, cause] = GENERATE(table<std::string, std::string, std::string>(
      {{R"("use_dora": false)", R"("use_dora": true)", "use_dora"},
       {R"("LORA")", R"("IA3")", "just LORA"},
       {"architectures/qwen3", "architectures/gpt2", "no factor of one of the model's linear maps"},
       {"architectures/qwen3", "architectures/absent", "absent: there is no such folder"}}));
  const FixtureCopy copy("fine-tuning/qwen3");
  copy.edit("adapter_config.json", old, fresh);
  CHECK_THROWS_WITH(TextModel(copy.folder()), ContainsSubstring(cause));
}

TEST_CASE("a published model loads frozen, with adapters to train") {
  nn::Parameters adapters;
  const auto adapted =
      load_pretrained<models::Decoder<>>(fixture("architectures/qwen3"), adapters, nn::LoraOptions{.rank = 2});
  const TextModel plain(fixture("architectures/qwen3"));
  const auto tokens = models::TokenIds<axes::Seq>::from({3, 4, 5}, axes::Batch(1), axes::Seq(3));
  CHECK(gap(adapted(tokens).value().to_vector(), decoder_of(plain)(tokens).value().to_vector()) < 1e-5);
  adapted.output().backward_loss(adapted(tokens), tokens);
  for (const auto& [name, parameter] : adapters)
    CHECK((max(abs(parameter.grad())).item() > 0) == name.ends_with("lora_b"));
}

TEST_CASE("embeddings follow the pooling, the prompts and the length of sentence-transformers") {
  for (const nlohmann::json& expected : from_python()["embeddings"]) {
    const FixtureCopy copy("architectures/bert-bare");
    std::filesystem::create_directory(copy / "1_Pooling");
    for (const auto& [name, content] : expected["files"].items()) copy.write(name, content.dump());
    CAPTURE(expected["files"].dump());
    const TextModel model(copy.folder(), {.device = expected["files"]["modules.json"].size() == 3 ? "checked" : "cpu"});
    const auto any = model.embed(python_texts()), query = model.embed(python_texts(), {EmbedOptions::Role::query});
    for (std::size_t i = 0; i < any.size(); ++i) {
      CHECK(gap(any[i].values, expected["any"][i].get<Numbers>()) < 1e-4);
      CHECK(gap(query[i].values, expected["query"][i].get<Numbers>()) < 1e-4);
    }
    CHECK(any[2].truncated);
    CHECK_FALSE(any[1].truncated);
    copy.edit("modules.json", "Pooling\"}", "Dense\"}");
    CHECK_THROWS_WITH(TextModel(copy.folder()).embed(python_texts()), ContainsSubstring("Dense"));
  }
}

TEST_CASE("entities are those of the pipeline") {
  StoredModel stored = open_model(fixture("architectures/bert-tokens"));
  stored.labels = from_python()["entities"]["labels"];
  stored.weights["classifier.bias"] = owned_tensor({3}, from_python()["entities"]["bias"]);
  ThreadPool pool(1);
  const TextModel model = make_text_model(stored, pool);
  for (std::size_t i = 0; const std::string& text : python_texts()) {
    Numbers found, expected;
    for (const Entity& entity : model.predict(text).entities)
      found.insert(found.end(), {static_cast<double>(entity.begin), static_cast<double>(entity.end), entity.score});
    for (const Numbers& span : from_python()["entities"]["spans"][i++].get<std::vector<Numbers>>())
      expected.insert(expected.end(), span.begin(), span.end());
    CHECK(gap(found, expected) < 1e-4);
  }
}

TEST_CASE("windows cover a long text or pair, and a classifier averages them") {
  const auto tokenizer = PipelineTokenizer::load(fixture("architectures/bert-text"));
  for (const auto& [first, second] : {std::pair{100, 0}, {100, 5}, {5, 100}, {70, 90}, {61, 0}, {62, 0}}) {
    const std::string pair = repeated("b ", second);
    const Encoding encoding = tokenizer->encode_text(repeated("a ", first), {.pair = pair});
    std::set<int> covered;
    for (const TokenWindow& window : windows_of(encoding, 64)) {
      CHECK(window.size() == 64);
      CHECK((window.front() == 0 && window.back() + 1 == std::ssize(encoding.ids)));
      covered.insert(window.begin(), window.end());
    }
    CHECK(covered.size() == encoding.ids.size());
  }
  const TextModel model(fixture("architectures/bert-text"));
  const auto logits = [&](int as, int bs) {
    return logits_by_id(model.predict(repeated("a ", as) + repeated("b ", bs)).predictions[0]);
  };
  Numbers mean = logits(62, 0);
  for (std::size_t i = 0; i < mean.size(); ++i) mean[i] = (mean[i] + logits(32, 30)[i]) / 2;
  CHECK(gap(logits(62, 30), mean) < 1e-5);
  CHECK(TextModel(fixture("architectures/bert-tokens")).predict(repeated("a ", 200)).predictions.size() == 200);
}

TEST_CASE("choices after a shared context score as each would alone") {
  const nlohmann::json& expected = from_python()["choices"];
  const MultipleChoice question{expected["context"], expected["choices"]};
  const LanguageModel model(fixture("architectures/qwen3"), {.device = GENERATE("cpu", "checked")});
  for (const Numbers& scores : model.score(std::vector{question, question}))
    CHECK(gap(scores, expected["scores"].get<Numbers>()) < 1e-4);
}

TEST_CASE("macro F1 and correlations are those of scikit-learn and SciPy") {
  const nlohmann::json& expected = from_python()["metrics"];
  const Numbers given = expected["given"], predicted = expected["predicted"];
  std::vector<ClassCounts> counts(7);
  for (std::size_t i = 0; i < given.size(); ++i) {
    ++counts[static_cast<int>(given[i])].support;
    ++counts[static_cast<int>(predicted[i])].predicted;
    counts[static_cast<int>(given[i])].right += given[i] == predicted[i] ? 1 : 0;
  }
  CHECK(macro_f1(counts) == Approx(expected["macro_f1"].get<double>()));
  CHECK(spearman(given, predicted) == Approx(expected["spearman"].get<double>()));
  CHECK(pearson(given, predicted) == Approx(expected["pearson"].get<double>()));
}

TEST_CASE("an answer is scored as in SQuAD") {
  const std::vector<std::string> right{"Bergen", "a townhall in oslo."};
  // Two of five words are among the three right ones; torchmetrics gives the same.
  CHECK(match_answer("The old Town-Hall of Oslo, Oslo", right).f1 == Approx(50));
  CHECK(match_answer("hall", right).f1 == 0);
  CHECK(match_answer("The Town-Hall in Oslo", right).is_exact);
  CHECK_FALSE(match_answer("in Oslo townhall", right).is_exact);
}

}  // namespace heed::test

namespace heed::test {

template <class Loaded>
concept GivesDecoder = requires { decoder_of(std::declval<Loaded>()); };
static_assert(GivesDecoder<const LanguageModel&> && !GivesDecoder<LanguageModel>, "a temporary would dangle");

}  // namespace heed::test
