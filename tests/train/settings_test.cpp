#include <algorithm>

#include <heed/error.hpp>

#include "catch.hpp"
#include "scratch.hpp"
#include "train/checkpoint.hpp"
#include "train/tasks/language/settings.hpp"
#include "train/tasks/translation/settings.hpp"

using namespace heed;

TEST_CASE("every setting has a name of its own, and is saved unless it is about one call") {
  Choices all;
  std::size_t saved = 0;
  for (const SettingGroup& group : setting_table) {
    for (const SettingInfo& info : group.settings) {
      INFO(info.name);
      CHECK(find_setting(info.name) == &info);
      std::string value(info.value.empty() ? "true" : info.value.substr(0, info.value.find('|')));
      if (value == "N" || value == "STEP" || value == "RANK" || value == "X") value = value == "X" ? "0.25" : "8";
      all.assign(info, value);
      saved += info.role == Role::call ? 0 : 1;
    }
  }
  const std::string json = all.to_json();
  CHECK(static_cast<std::size_t>(std::count(json.begin(), json.end(), ':')) == saved);
  CHECK(Choices::from_json(json, "saved").to_json() == json);
}

TEST_CASE("each choice of a setting is the enumerator of that name") {
  const auto check = []<class Enum>(const std::string& name, std::initializer_list<Enum> enumerators,
                                    std::type_identity_t<Setting<Enum>> setting) {
    std::string names;
    for (const Enum enumerator : enumerators) {
      Choices choices;
      choices.set(setting, enumerator);
      CHECK(choices.get(setting) == enumerator);
      const std::string json = choices.to_json();
      const std::size_t start = json.find(": ") + 3;
      names += json.substr(start, json.rfind('"') - start) + ' ';
    }
    CHECK(names == name + ' ');
  };
  using enum optim::Decay;
  using enum TokenizerKind;
  check("adamw muon", {OptimizerKind::adamw, OptimizerKind::muon}, "optimizer");
  check("bleu exact loss last", {Keep::bleu, Keep::exact, Keep::loss, Keep::last}, "keep");
  check("linear cosine inverse-sqrt constant", {linear, cosine, inverse_sqrt, constant}, "schedule");
  check("word char bpe unigram", {word, character, bpe, unigram}, "target-tokenizer");
  check("pre post", {NormPlacement::pre, NormPlacement::post}, "norm");
  check("relu swish gelu", {nn::Activation::relu, nn::Activation::swish, nn::Activation::gelu}, "activation");
  check("13a none char zh intl",
        {BleuTokenizer::v13a, BleuTokenizer::none, BleuTokenizer::character, BleuTokenizer::chinese,
         BleuTokenizer::international},
        "bleu-tokenize");
}

TEST_CASE("a faulty settings file is refused with its name and the cause") {
  const auto [json, cause] = GENERATE(table<std::string, std::string>({
      {R"({"epochs": 3)", "parse error"},
      {"[]", "one JSON object"},
      {R"({"epocs": 3})", "'epocs' is not a setting; did you mean epochs?"},
      {R"({"config": "other.json"})", "'config' is not a setting; see heed train --help"},
      {R"({"schedule": "cosin"})", "not 'cosin'; did you mean cosine?"},
      {R"({"dropout": "0.1\u00002"})", "--dropout takes a number"},
      {R"({"epochs": 2.5})", "--epochs takes a whole number"},
      {R"({"dropout": 1})", "from 0 to 0.99"},
      {R"({"norm": "pre|post"})", "one of pre|post"},
      {R"({"demo": 1})", "true or false"},
      {R"({"source": []})", "never a list"},
      {std::string(100'000, '['), "a list of files"},
  }));
  CHECK_THROWS_WITH(Choices::from_json(json, "my.json"), ContainsSubstring("my.json: ") && ContainsSubstring(cause));
}

TEST_CASE("flags win over a settings file, also through shorthands and rival settings") {
  const test::Scratch scratch;
  Choices flags = Choices::from_json(
      R"({"data": "pairs.tsv", "steps": 9, "preset": "small", "heads": 2, "tokenizer": "char", "seed": 5})", "");
  flags.set("config", scratch.write("run.json", R"({"source": "a", "target": "b", "epochs": 3, "encoder-layers": 5,
      "width": 32, "target-tokenizer": "word", "learning_rate": 1e-3, "seed": 4})"));
  const Choices given = flags.with_config_file();
  Resolver resolve(given);
  CHECK(resolve_pairs(resolve).training.data == std::vector<std::string>{"pairs.tsv"});
  CHECK_FALSE(given.has("epochs"));
  CHECK(given.get<int>("encoder-layers") == 3);
  CHECK(given.get<int>("width") == 256);
  CHECK(given.get<int>("heads") == 2);
  CHECK(given.get<TokenizerKind>("target-tokenizer") == TokenizerKind::character);
  CHECK(given.get<int>("seed") == 5);
  CHECK(given.get<double>("learning-rate") == 0.001);
}

TEST_CASE("a settings file means what it says, however much it looks like an old run's") {
  const test::Scratch scratch;
  const std::string json = R"({"learning-rate": 0.001, "beta2": 0.99, "log-every": 5, "save-every": 50})";
  Choices flags;
  flags.set("config", scratch.write("run.json", json));
  CHECK(flags.with_config_file().to_json() == Choices::from_json(json, "").to_json());
}

TEST_CASE("an old checkpoint asks for the recipe that its run had") {
  const Choices saved = Checkpoint("store/data/format-1/model/checkpoint/state.safetensors").settings;
  CHECK(saved.get<OptimizerKind>("optimizer") == OptimizerKind::adamw);
  CHECK(saved.get<std::string>("precision") == "float32");
  CHECK(saved.get<std::string>("blocks") == "original");
  CHECK(saved.get<double>("token-dropout") == 0.0);
  CHECK(saved.get<double>("r-drop") == 0.0);
  CHECK(saved.get<double>("bidirectional") == 0.0);
}

TEST_CASE("only choices that were made, in the role asked for, count as changes") {
  const auto earlier = Choices::from_json(R"({"width": 128, "heads": 4, "norm": "pre", "dropout": 0.1})", "");
  const auto now = Choices::from_json(R"({"width": 64, "heads": 4, "dropout": 0, "separate-vocab": false})", "");
  CHECK(now.changes(earlier, Role::shape) == std::vector<std::string>{"--width was 128 and is now 64"});
}

TEST_CASE("choices that contradict each other or the task are a wrong call") {
  const auto* json = GENERATE("{}", R"({"source": "a"})", R"({"data": "a", "source": "b", "target": "c"})",
                              R"({"data": "a", "demo": true})", R"({"data": "a", "valid-target": "b"})",
                              R"({"data": "a", "steps": 1, "minutes": 1})", R"({"demo": true, "columns": "1,2"})",
                              R"({"data": "a", "context": 8})", R"({"text": "a", "r-drop": 1})",
                              R"({"text": "a", "keep": "bleu"})", R"({"text": "a", "valid-text": "b", "holdout": 9})");
  const auto check = [](const Choices& given) {
    chosen_length(given);
    if (given.has("text")) return static_cast<void>(text_settings(given));
    Resolver resolve(translation_choices(given));
    resolve_pairs(resolve);
  };
  const Choices given = Choices::from_json(json, "");
  CHECK_THROWS_AS(check(given), UsageError);
}
