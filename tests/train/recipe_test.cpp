#include <cmath>

#include "catch.hpp"
#include "scratch.hpp"
#include "support/utf8.hpp"
#include "train/budget.hpp"
#include "train/curves.hpp"
#include "train/tasks/translation/settings.hpp"
#include "train/tasks/translation/task.hpp"

using namespace heed;

namespace {

const Pace two_threads{2, {{64, 30e9}}};

struct Resolved : TranslationSettings {
  std::string blocks;
};

Resolved recipe_for(std::string_view json, const Workload& workload) {
  Resolver resolve(Choices::from_json(json, ""));
  ModelConfig config = resolve_translator(resolve);
  config.source_vocabulary = config.vocabulary = 6000;
  return {resolve_recipe(resolve, config, workload), resolve.in_force().get<std::string>("blocks").value_or("")};
}

Resolved with_defaults(std::string_view json, std::int64_t epoch_tokens) {
  return recipe_for(json, {epoch_tokens, epoch_tokens / 30, 12, two_threads});
}

}  // namespace

TEST_CASE("a list of words is spelled out, and sentences are cut into subwords") {
  using Lines = std::vector<std::string>;
  const auto kinds = [](const Lines& sources, const Lines& targets, std::string_view json = "{}") {
    Resolver resolve(Choices::from_json(json, ""));
    const VocabularySettings vocabulary = resolve_vocabulary(resolve, sources, targets, sources.size());
    return std::string(tokenizer_name(vocabulary.source)) + " " + std::string(tokenizer_name(vocabulary.target));
  };
  const Lines words = {"chat", "été", "oiseau", "fenêtre", "pomme de terre"};
  CHECK(kinds(words, {"ʃ a", "e t e"}) == "char bpe");
  CHECK(kinds({"a dog runs", "stop"}, words) == "bpe char");

  const Lines lemmas = {"Maus N;NOM;PL", "gehen V;PST;3;SG", "Kind N;DAT;PL", "sagen V;PST;3;SG", "Tag N;GEN;SG"};
  const Lines forms = {"Mäuse", "ging", "Kindern", "sagte", "Tages"};
  CHECK(kinds(lemmas, forms) == "char char");
  CHECK(kinds(forms, lemmas) == "char char");
  CHECK(kinds({"a small house", "to walk by", "it squeaks"}, {"Wohnung", "gehen", "Nagetier"}) == "bpe char");
  CHECK(kinds(Lines(20, "this is good"), Lines(20, "good")) == "bpe char");

  Lines chinese(200);
  for (char32_t i = 0; i < 1000; ++i) append_utf8(chinese[i / 5], U'一' + i);
  CHECK(kinds(chinese, {"วันนี้อากาศดีมากเราจึงออกไปเดินเล่น"}) == "bpe bpe");

  CHECK(kinds(words, words, R"({"source-tokenizer": "unigram", "vocab-size": 500})") == "unigram bpe");
}

TEST_CASE("a large model is averaged only if the rate does not fall to zero, or on request") {
  const auto average = [](const std::string& more) {
    return recipe_for(R"({"steps": 10000)" + more + "}", {400'000, 10'000, 12, two_threads}).average;
  };
  CHECK(average("") > 0);
  CHECK(average(R"(, "width": 1024)") == 0);
  CHECK(average(R"(, "width": 1024, "schedule": "inverse-sqrt")") > 0);
  CHECK(average(R"(, "width": 1024, "schedule": "linear", "average": 7)") == 7);
}

TEST_CASE("a faster device gets a larger batch, and for a large corpus a larger translator") {
  const auto chosen = [](double pace, std::int64_t epoch_tokens, std::string_view json = R"({"minutes": 10})") {
    Resolver resolve(Choices::from_json(json, ""));
    ModelConfig config = resolve_translator(resolve);
    config.source_vocabulary = config.vocabulary = 8000;
    const Workload workload{epoch_tokens, 10'000, 12, {1, {{64, pace}}}};
    grow_with_budget(resolve, config, workload);
    CHECK(resolve.in_force().get<int>("width") == config.width);
    return std::pair(config.width, resolve_recipe(resolve, config, workload).batch_tokens);
  };
  CHECK(chosen(30e9, 400'000).second < chosen(5e12, 400'000).second);
  CHECK(chosen(30e9, 100'000'000).first == 128);
  CHECK(chosen(5e12, 400'000).first == 128);
  CHECK(chosen(5e12, 100'000'000).first == 256);
  CHECK(chosen(200e12, 100'000'000).first == 512);
  CHECK(chosen(200e12, 100'000'000, R"({"minutes": 10, "heads": 2})").first == 128);
  CHECK(chosen(200e12, 100'000'000, R"({"epochs": 10})").first == 128);
}

TEST_CASE("the pace is measured, and stands for wider models too") {
  const Pace pace = measure_pace(Runtime({.threads = 1}), MatmulPrecision::float32, 1);
  CHECK(std::isnormal(pace.at(8)));
  CHECK(pace.at(8) == pace.multiply_adds.at(64));
  CHECK(pace.at(5000) == pace.multiply_adds.rbegin()->second);
}

TEST_CASE("under a time budget the rate decays with the clock") {
  const Budget budget({.length = {RunLength::Unit::minutes, 1}, .learning_rate = 1, .warmup = 1'000'000}, 1);
  CHECK(budget.next_rate({.step = 1000, .elapsed = 20}) == Approx(1).margin(0.01));
  CHECK(budget.next_rate({.step = 2000, .elapsed = 40}) == Approx(0.5).margin(0.01));
  CHECK_FALSE(budget.is_spent({.step = 2000, .elapsed = 59}));
  CHECK(budget.is_spent({.step = 2000, .elapsed = 60}));
}

TEST_CASE("defaults follow the data and the budget, and yield to any choice") {
  const Resolved usual = with_defaults("{}", 400'000);
  const Resolved little = with_defaults("{}", 20'000);
  const Resolved much = with_defaults("{}", 80'000'000);
  CHECK(little.length.epochs() > usual.length.epochs());
  CHECK(much.length.epochs() < usual.length.epochs());
  CHECK(little.batch_tokens < usual.batch_tokens);
  CHECK(much.batch_tokens > usual.batch_tokens);
  CHECK(much.dropout < usual.dropout);
  CHECK(much.warmup == 1600);  // 4% of four epochs in batches of 8,192
  CHECK(with_defaults(R"({"optimizer": "adamw"})", 80'000'000).warmup == 2000);
  CHECK(usual.valid_every * usual.batch_tokens > 25 * 400'000 / 30);

  const Resolved brief = with_defaults(R"({"steps": 20, "width": 512, "label-smoothing": 0})", 400'000);
  CHECK(brief.length.steps() == 20);
  CHECK(brief.warmup == 0);
  CHECK(with_defaults(R"({"optimizer": "adamw", "steps": 20})", 400'000).warmup == 2);
  CHECK(brief.dropout == 0);
  CHECK(brief.learning_rate < usual.learning_rate);
  CHECK(brief.label_smoothing == 0);
}

TEST_CASE("T5's blocks and Muon are the defaults, unless a choice implies the others") {
  const auto chosen = [](std::string_view json) {
    const Resolved settings = with_defaults(json, 400'000);
    return settings.blocks + (settings.uses_muon() ? " muon" : " adamw");
  };
  CHECK(chosen("{}") == "t5 muon");
  CHECK(chosen(R"({"learning-rate": 0.001})") == "t5 adamw");
  CHECK(chosen(R"({"width": 512, "batch-tokens": 2048})") == "t5 adamw");
  CHECK(chosen(R"({"norm": "post"})") == "original muon");
  CHECK(chosen(R"({"separate-vocab": true})") == "original muon");
  CHECK_THROWS_WITH(chosen(R"({"norm": "post", "blocks": "t5"})"), ContainsSubstring("needs --blocks original"));
}

TEST_CASE("a run of many epochs passes each pair twice, and starts in both directions if it can") {
  const auto recipe = [](std::string_view json,
                         const Workload& workload = {400'000, 10'000, 12, two_threads, 400'000, true}) {
    return recipe_for(json, workload);
  };
  const Resolved few = recipe(R"({"epochs": 20})"), many = recipe(R"({"epochs": 80})");
  CHECK((few.r_drop == 0 && few.bidirectional == 0 && few.token_dropout > 0));
  CHECK((many.r_drop > 0 && many.bidirectional > 0));
  CHECK(many.dropout < recipe(R"({"epochs": 80, "r-drop": 0})").dropout);
  const Workload two_vocabularies{400'000, 10'000, 12, two_threads, 400'000, false},
      without_spaces{400'000, 10'000, 1, two_threads, 400'000, true},
      labels{25'000, 1000, 1, two_threads, 400'000, true},
      one_language{400'000, 10'000, 12, two_threads, 400'000, true, 0.9};
  CHECK(recipe(R"({"epochs": 80})", two_vocabularies).bidirectional == 0);
  CHECK(recipe(R"({"epochs": 80})", without_spaces).bidirectional > 0);
  CHECK(recipe(R"({"epochs": 80})", one_language).bidirectional == 0);
  CHECK(recipe(R"({"epochs": 80})", labels).bidirectional == 0);
  CHECK(with_defaults("{}", 10'000).length.epochs() == 50);
  CHECK(with_defaults(R"({"r-drop": 0})", 10'000).length.epochs() == 100);
  CHECK(with_defaults(R"({"steps": 20})", 20'000).r_drop == 0);
  const Resolved plain = recipe(R"({"epochs": 80, "dropout": 0})");
  CHECK((plain.r_drop == 0 && plain.token_dropout == 0));
}

TEST_CASE("labels get as many steps as their sources would") {
  const auto recipe = [](std::int64_t target_tokens, double words) {
    return recipe_for("{}", {target_tokens, target_tokens / 30, words, two_threads, 400'000});
  };
  const Resolved sentences = recipe(400'000, 12), labels = recipe(25'000, 1);
  CHECK(labels.length.epochs() == sentences.length.epochs());
  CHECK(labels.batch_tokens == sentences.batch_tokens / 16);
  CHECK((labels.keep == Keep::exact && sentences.keep == Keep::bleu));
}

TEST_CASE("the loss settles a tie in BLEU, and decides while BLEU is near zero") {
  CHECK(is_better_translator({.loss = 2, .metrics = {{"bleu", 0.1}}}, {.loss = 3, .metrics = {{"bleu", 1.5}}},
                             Keep::bleu));
  CHECK(is_better_translator({.loss = 3, .metrics = {{"exact_match", 2}}}, {.loss = 2, .metrics = {{"bleu", 9}}},
                             Keep::exact));
  CHECK(
      is_better_translator({.loss = 3, .metrics = {{"bleu", 20}}}, {.loss = 2, .metrics = {{"bleu", 10}}}, Keep::bleu));
  CHECK_FALSE(
      is_better_translator({.loss = 3, .metrics = {{"bleu", 20}}}, {.loss = 2, .metrics = {{"bleu", 10}}}, Keep::loss));
  CHECK(is_better_translator({.loss = 2, .metrics = {{"bleu", 0}}}, {.loss = 3, .metrics = {{"bleu", 0}}}, Keep::bleu));
}

TEST_CASE("a history keeps the lines that its checkpoint knows, and survives a torn one") {
  const test::Scratch scratch;
  {
    History history(scratch / "log", 0);
    history.append({.step = 1, .loss = 4});
    history.append({.step = 2, .loss = 3, .validation = Scores{2, 2.5, {{"bleu", 11}}}});
    history.append({.step = 3, .loss = 2});
  }
  scratch.write("log", test::slurp(scratch / "log") + R"({"step": 4, "ep)");
  CHECK(History(scratch / "log", 4).lines().size() == 3);
  const History history(scratch / "log", 2);
  REQUIRE(history.lines().size() == 2);
  CHECK(history.lines()[1].validation->metric("bleu") == 11);
  CHECK_THAT(test::slurp(scratch / "log"), !ContainsSubstring(R"("step": 3)"));

  const MetricName bleu{"bleu", "BLEU"};
  CHECK_THAT(curves_svg(history.lines(), bleu), ContainsSubstring("training loss 3") && ContainsSubstring("BLEU 11"));
  CHECK_THAT(curves_svg(history.lines().first(1), bleu), !ContainsSubstring("BLEU"));
  CHECK_THAT(curves_svg({}, bleu), !ContainsSubstring("nan"));
}
