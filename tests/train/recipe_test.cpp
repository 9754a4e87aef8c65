#include <cmath>

#include "catch.hpp"
#include "scratch.hpp"
#include "support/utf8.hpp"
#include "train/tasks/translation/defaults.hpp"
#include "train/tasks/translation/task.hpp"
#include "train/budget.hpp"
#include "train/curves.hpp"
#include "train/settings/model_settings.hpp"

using namespace heed;

namespace {

TrainSettings with_defaults(TrainSettings settings, std::int64_t epoch_tokens) {
  suggest_setup(settings);
  suggest_recipe(settings, model_config(settings, 6000, 6000), {epoch_tokens, epoch_tokens / 30, 12, 2});
  return settings;
}

}  // namespace

TEST_CASE("a list of words is spelled out, and sentences are cut into subwords") {
  using Lines = std::vector<std::string>;
  const auto kinds = [](const Lines& sources, const Lines& targets, TrainSettings settings = {}) {
    suggest_tokenizers(settings, sources, targets);
    return settings.source_tokenizer.value_or("") + " " + settings.target_tokenizer.value_or("");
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

  TrainSettings chosen;
  chosen.source_tokenizer = "unigram";
  chosen.vocab_size = 500;
  CHECK(kinds(words, words, chosen) == "unigram bpe");
}

TEST_CASE("a large model is averaged only if the rate does not fall to zero, or on request") {
  TrainSettings settings;
  settings.steps = 10'000;
  const auto average = [&] {
    TrainSettings filled = settings;
    suggest_setup(filled);
    suggest_recipe(filled, model_config(filled, 6000, 6000), {400'000, 10'000, 12, 2});
    return filled.average.value_or(-1);
  };
  CHECK(average() > 0);
  settings.width = 1024;
  CHECK(average() == 0);
  settings.schedule = "inverse-sqrt";
  CHECK(average() > 0);
  settings.schedule = "linear";
  settings.average = 7;
  CHECK(average() == 7);
}

TEST_CASE("under a time budget the rate decays with the clock") {
  TrainSettings settings;
  settings.minutes = 1;
  settings.learning_rate = 1;
  settings.warmup = 1'000'000;
  const Budget budget(settings, 1);
  CHECK(budget.next_rate({.step = 1000, .elapsed = 20}) == Approx(1).margin(0.01));
  CHECK(budget.next_rate({.step = 2000, .elapsed = 40}) == Approx(0.5).margin(0.01));
  CHECK_FALSE(budget.is_spent({.step = 2000, .elapsed = 59}));
  CHECK(budget.is_spent({.step = 2000, .elapsed = 60}));
}

TEST_CASE("defaults follow the data and the budget, and yield to any choice") {
  TrainSettings chosen;
  const TrainSettings usual = with_defaults(chosen, 400'000);
  const TrainSettings little = with_defaults(chosen, 20'000);
  const TrainSettings much = with_defaults(chosen, 80'000'000);
  CHECK(little.epochs > usual.epochs);
  CHECK(much.epochs < usual.epochs);
  CHECK(little.batch_tokens < usual.batch_tokens);
  CHECK(much.batch_tokens > usual.batch_tokens);
  CHECK(much.dropout < usual.dropout);
  CHECK(much.warmup == 1600);  // 4% of four epochs in batches of 8,192
  CHECK(with_defaults(parse_settings(R"({"optimizer": "adamw"})", ""), 80'000'000).warmup == 2000);
  CHECK(*usual.valid_every * *usual.batch_tokens > 25 * 400'000 / 30);

  chosen.steps = 20;
  chosen.width = 512;
  chosen.label_smoothing = 0;
  const TrainSettings brief = with_defaults(chosen, 400'000);
  CHECK_FALSE(brief.epochs);
  CHECK(brief.warmup == 0);
  CHECK(with_defaults(parse_settings(R"({"optimizer": "adamw", "steps": 20})", ""), 400'000).warmup == 2);
  CHECK(brief.dropout == 0);
  CHECK(brief.learning_rate < usual.learning_rate);
  CHECK(brief.label_smoothing == 0);
}

TEST_CASE("T5's blocks and Muon are the defaults, unless a choice implies the others") {
  const auto chosen = [](std::string_view json) {
    const TrainSettings settings = with_defaults(parse_settings(json, ""), 400'000);
    return settings.blocks.value_or("") + " " + settings.optimizer.value_or("");
  };
  CHECK(chosen("{}") == "t5 muon");
  CHECK(chosen(R"({"learning-rate": 0.001})") == "t5 adamw");
  CHECK(chosen(R"({"width": 512, "batch-tokens": 2048})") == "t5 adamw");
  CHECK(chosen(R"({"norm": "post"})") == "original muon");
  CHECK(chosen(R"({"separate-vocab": true})") == "original muon");
  CHECK_THROWS_WITH(chosen(R"({"norm": "post", "blocks": "t5"})"), ContainsSubstring("needs --blocks original"));
}

TEST_CASE("a run of many epochs passes each pair twice, and starts in both directions if it can") {
  const auto recipe = [](std::string_view json, const Workload& workload = {400'000, 10'000, 12, 2, 400'000, true}) {
    TrainSettings settings = parse_settings(json, "");
    suggest_setup(settings);
    suggest_recipe(settings, model_config(settings, 6000, 6000), workload);
    return settings;
  };
  const TrainSettings few = recipe(R"({"epochs": 20})"), many = recipe(R"({"epochs": 80})");
  CHECK((few.r_drop == 0 && few.bidirectional == 0 && few.token_dropout > 0));
  CHECK((many.r_drop > 0 && many.bidirectional > 0));
  CHECK(many.dropout < recipe(R"({"epochs": 80, "r-drop": 0})").dropout);
  const Workload two_vocabularies{400'000, 10'000, 12, 2, 400'000, false},
      without_spaces{400'000, 10'000, 1, 2, 400'000, true}, labels{25'000, 1000, 1, 2, 400'000, true},
      one_language{400'000, 10'000, 12, 2, 400'000, true, 0.9};
  CHECK(recipe(R"({"epochs": 80})", two_vocabularies).bidirectional == 0);
  CHECK(recipe(R"({"epochs": 80})", without_spaces).bidirectional > 0);
  CHECK(recipe(R"({"epochs": 80})", one_language).bidirectional == 0);
  CHECK(recipe(R"({"epochs": 80})", labels).bidirectional == 0);
  CHECK(with_defaults({}, 10'000).epochs == 50);
  CHECK(with_defaults(parse_settings(R"({"r-drop": 0})", ""), 10'000).epochs == 100);
  CHECK(with_defaults(parse_settings(R"({"steps": 20})", ""), 20'000).r_drop == 0);
  const TrainSettings plain = recipe(R"({"epochs": 80, "dropout": 0})");
  CHECK((plain.r_drop == 0 && plain.token_dropout == 0));
}

TEST_CASE("labels get as many steps as their sources would") {
  const auto recipe = [](std::int64_t target_tokens, double words) {
    TrainSettings settings;
    suggest_setup(settings);
    suggest_recipe(settings, model_config(settings, 6000, 6000),
                   {target_tokens, target_tokens / 30, words, 2, 400'000});
    return settings;
  };
  const TrainSettings sentences = recipe(400'000, 12), labels = recipe(25'000, 1);
  CHECK(labels.epochs == sentences.epochs);
  CHECK(labels.batch_tokens == sentences.batch_tokens.value_or(0) / 16);
  CHECK((labels.keep == "exact" && sentences.keep == "bleu"));
}

TEST_CASE("the loss settles a tie in BLEU, and decides while BLEU is near zero") {
  CHECK(is_better_translator({.loss = 2, .metrics = {{"bleu", 0.1}}}, {.loss = 3, .metrics = {{"bleu", 1.5}}}, "bleu"));
  CHECK(is_better_translator({.loss = 3, .metrics = {{"exact_match", 2}}}, {.loss = 2, .metrics = {{"bleu", 9}}},
                             "exact"));
  CHECK(is_better_translator({.loss = 3, .metrics = {{"bleu", 20}}}, {.loss = 2, .metrics = {{"bleu", 10}}}, "bleu"));
  CHECK_FALSE(
      is_better_translator({.loss = 3, .metrics = {{"bleu", 20}}}, {.loss = 2, .metrics = {{"bleu", 10}}}, "loss"));
  CHECK(is_better_translator({.loss = 2, .metrics = {{"bleu", 0}}}, {.loss = 3, .metrics = {{"bleu", 0}}}, "bleu"));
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
