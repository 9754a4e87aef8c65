#include "train/settings/settings.hpp"

#include <heed/error.hpp>

#include "catch.hpp"
#include "scratch.hpp"

using namespace heed;

TEST_CASE("every setting has a member of its own, and is saved unless it is about one call") {
  TrainSettings all;
  std::size_t saved = 0;
  for (const SettingGroup& group : setting_table()) {
    for (const SettingInfo& info : group.settings) {
      INFO(info.name);
      CHECK_FALSE(std::visit([&](auto member) { return (all.*member).has_value(); }, info.member));
      std::string value(info.value.empty() ? "true" : info.value.substr(0, info.value.find('|')));
      if (value == "N" || value == "STEP" || value == "X") value = value == "X" ? "0.25" : "8";
      assign(all, info, value);
      saved += info.role == Role::call ? 0 : 1;
    }
  }
  const std::string json = settings_json(all);
  CHECK(static_cast<std::size_t>(std::count(json.begin(), json.end(), ':')) == saved);
  CHECK(settings_json(parse_settings(json, "saved")) == json);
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
  CHECK_THROWS_WITH(parse_settings(json, "my.json"), ContainsSubstring("my.json: ") && ContainsSubstring(cause));
}

TEST_CASE("flags win over a settings file, also through shorthands and rival settings") {
  const test::Scratch scratch;
  TrainSettings flags;
  flags.config = scratch.write("run.json", R"({"source": "a", "target": "b", "epochs": 3, "encoder-layers": 5,
      "width": 32, "target-tokenizer": "word", "learning_rate": 1e-3, "seed": 4})");
  flags.data = "pairs.tsv";
  flags.steps = 9;
  flags.preset = "small";
  flags.heads = 2;
  flags.tokenizer = "char";
  flags.seed = 5;
  const TrainSettings settings = with_config_file(flags);
  CHECK_NOTHROW(check_for_pairs(settings));
  CHECK_FALSE(settings.epochs);
  CHECK(settings.encoder_layers == 3);
  CHECK(settings.width == 256);
  CHECK(settings.heads == 2);
  CHECK(settings.target_tokenizer == "char");
  CHECK(settings.seed == 5);
  CHECK(settings.learning_rate == 0.001);
}

TEST_CASE("the saved settings of a released run ask for the recipe that it had") {
  TrainSettings flags;
  flags.config = "store/data/format-1/model/settings.json";
  const TrainSettings settings = with_config_file(flags);
  CHECK((settings.optimizer == "adamw" && settings.precision == "float32" && settings.blocks == "original"));
  CHECK((settings.token_dropout == 0 && settings.r_drop == 0 && settings.bidirectional == 0));
  const test::Scratch scratch;
  flags.config = scratch.write("run.json", R"({"epochs": 3})");
  CHECK_FALSE(with_config_file(flags).precision);
}

TEST_CASE("only choices that were made, in the role asked for, count as changes") {
  const TrainSettings earlier = parse_settings(R"({"width": 128, "heads": 4, "norm": "pre", "dropout": 0.1})", "");
  const TrainSettings now = parse_settings(R"({"width": 64, "heads": 4, "dropout": 0, "separate-vocab": false})", "");
  CHECK(changes(now, earlier, Role::shape) == std::vector<std::string>{"--width was 128 and is now 64"});
}

TEST_CASE("choices that contradict each other are a wrong call") {
  const auto* json = GENERATE("{}", R"({"source": "a"})", R"({"data": "a", "source": "b", "target": "c"})",
                              R"({"data": "a", "demo": true})", R"({"data": "a", "valid-target": "b"})",
                              R"({"data": "a", "steps": 1, "minutes": 1})", R"({"demo": true, "columns": "1,2"})");
  const TrainSettings settings = parse_settings(json, "");
  CHECK_THROWS_AS(check_for_pairs(settings), UsageError);
}
