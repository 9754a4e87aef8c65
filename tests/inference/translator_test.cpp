#include <heed/translator.hpp>

#include <cmath>
#include <future>
#include <set>

#include "catch.hpp"
#include "inference/batches.hpp"
#include "inference/make_translator.hpp"
#include "model/models.hpp"
#include "strings.hpp"
#include "tokenize/learn.hpp"

using namespace heed;

namespace {

/// Untrained, so it runs on to the length limit and every change of input shows in its scores.
StoredModel random_model() {
  StoredModel model;
  model.source_tokenizer = model.target_tokenizer =
      learn_tokenizer(std::vector<std::string>(2, "a b c d e f"), {.kind = TokenizerKind::word, .warn = {}});
  const int size = model.source_tokenizer->size();
  model.config = {{.vocabulary = size,
                   .layers = 2,
                   .width = 16,
                   .feed_forward = 32,
                   .heads = 2,
                   .tie_output = false,
                   .source_vocabulary = size,
                   .encoder_layers = 1}};
  model.weights = test::noisy_weights(model.config);
  return model;
}

std::vector<std::string> texts_of(const std::vector<Translation>& translations) {
  std::vector<std::string> texts(translations.size());
  for (std::size_t i = 0; i < texts.size(); ++i) texts[i] = translations[i].text();
  return texts;
}

struct Loaded {
  ThreadPool pool{2};
  StoredModel model = random_model();
  Translator translator = make_translator(model, pool);
};

}  // namespace

TEST_CASE("batches hold like lengths within their limits") {
  const std::vector<std::size_t> lengths{2, 50, 3, 9, 2, 10, 2};
  CHECK(form_batches(lengths, {.sentences = 3, .tokens = 20}) ==
        std::vector<std::vector<std::size_t>>{{1}, {5, 3}, {2, 0, 4}, {6}});
}

TEST_CASE_METHOD(Loaded, "the search's log probability is what score gives for its text") {
  int compared = 0;
  for (const Hypothesis& found :
       translator.translate("a b c", {.beam = 200, .n_best = 30, .length_penalty = 0}).hypotheses) {
    if (found.text.find_first_not_of("abcdef ") != std::string::npos) continue;  // an unknown token cannot be read back
    const PairScore score = translator.score(std::vector<std::string>{"a b c"}, std::vector{found.text}).at(0);
    CHECK(score.tokens == found.tokens);
    CHECK(score.log_probability == Approx(found.log_probability).margin(1e-3));
    ++compared;
  }
  CHECK(compared >= 3);
}

TEST_CASE_METHOD(Loaded, "padding, start and the model's suppressed tokens are never output") {
  const PipelineTokenizer& tokenizer = *model.target_tokenizer;
  model.generation.suppressed = {tokenizer.encode("a").front()};
  const SearchOptions options{.min_length = 200, .max_length = 200, .sampling = Sampling{.temperature = 100}};
  const AttentionMaps maps = make_translator(model, pool).attention("b", {.search = options});
  std::set<std::string> seen;
  for (const AttendedToken& token : maps.target) seen.insert(token.text);
  CHECK(std::ssize(seen) == tokenizer.size() - 3);
  for (const Token token : {*tokenizer.special().padding, *tokenizer.special().start, model.generation.suppressed[0]}) {
    CHECK_FALSE(seen.contains(tokenizer.spelling(token)));
  }
}

TEST_CASE_METHOD(Loaded, "the model's generation defaults hold until an option overrides them") {
  model.generation.beam = 1;
  model.generation.length_penalty = 0;
  model.generation.max_length = 4;
  model.generation.suppressed = {model.target_tokenizer->special().end};
  model.generation.prefix = "f";
  const Translator with_defaults = make_translator(model, pool);
  const Hypothesis implied = with_defaults.translate("a b").hypotheses.at(0);
  CHECK(implied.tokens == 4);
  CHECK(implied.score == implied.log_probability);
  CHECK(implied.score == with_defaults.translate("f a b", {.beam = 1}, {.prefix = ""}).hypotheses.at(0).score);
  CHECK(with_defaults.attention("a b").cut_short);
  CHECK(with_defaults.translate("a b", {.max_length = 7}).hypotheses.at(0).tokens == 7);
}

TEST_CASE_METHOD(Loaded, "attention labels its tokens, and a prefix belongs to no word") {
  const AttentionMaps maps = translator.attention("a b", {.target = "c d e", .norms = true}, {.prefix = "f f"});
  std::vector<int> words(maps.source.size());
  for (std::size_t i = 0; i < words.size(); ++i) words[i] = maps.source[i].word;
  CHECK(words == std::vector{-1, -1, 0, 1, -1});
  CHECK(maps.source_text == "a b");
  REQUIRE(std::ssize(maps.cross) == translator.layers(AttentionKind::cross));
  CHECK(maps.cross[0].weights.size() == 2 * 4 * 5);
  CHECK(maps.cross[0].value_norms.size() == 2 * 5);
  CHECK(translator.attention("a b").target_text == translator.translate("a b").text());
}

TEST_CASE_METHOD(Loaded, "in a document an unknown token takes a source word, and a sentence is never left blank") {
  const SpecialTokens special = model.target_tokenizer->special();
  for (Token token = 0; token < model.target_tokenizer->size(); ++token) {
    if (token != special.unknown && token != special.end) model.generation.suppressed.push_back(token);
  }
  const Translator stammering = make_translator(model, pool);
  const Translation plain = stammering.translate("c", {.min_length = 2, .max_length = 2});
  CHECK(plain.text() == "<unk> <unk>");
  CHECK_THAT(plain.warnings.back(), ContainsSubstring("unknown token"));
  CHECK(stammering.translate("c", {.min_length = 2, .max_length = 2, .document = true}).text() == "c c");

  model.generation.suppressed.push_back(special.unknown);
  const Translation silent = make_translator(model, pool).translate(" a <i>b</i>", {.document = true});
  CHECK(silent.text() == " a <i>b</i>");
  CHECK_THAT(silent.warnings.at(0), ContainsSubstring("wrote nothing"));
}

TEST_CASE_METHOD(Loaded, "a document's spans survive a translation that is too long to align") {
  const SearchOptions options{.beam = 1, .min_length = 1100, .max_length = 1100, .document = true};
  const std::string text = translator.translate("a <i>b</i> c", options).text();
  CHECK((0 < text.find("<i>") && text.find("<i>") < text.find("</i>") && text.find("</i>") < text.size() - 4));
}

TEST_CASE_METHOD(Loaded, "a translation comes in pieces that make up its text, and ends before a stop string") {
  model.generation.suppressed = {model.target_tokenizer->special().unknown};
  const Translator fluent = make_translator(model, pool);
  const std::vector<std::string> sources{"a b c", "", "- a b. <i>d</i> e. f e d c b a", "c"};
  SearchOptions options{.beam = GENERATE(1, 3),
                        .min_length = 20,
                        .max_length = 20,
                        .no_repeat_ngram = 2,
                        .max_source_length = 5,
                        .document = GENERATE(false, true)};
  const std::vector<std::string> whole = texts_of(fluent.translate(sources, options));
  std::vector<std::string> streamed(sources.size());
  int pieces = 0;
  options.on_text = [&](std::size_t index, std::string_view text) {
    streamed.at(index) += text;
    pieces += index == 0 ? 1 : 0;
  };
  CHECK(texts_of(fluent.translate(sources, options)) == whole);
  CHECK(streamed == whole);
  CHECK(pieces > 1);

  streamed.assign(sources.size(), "");
  options.beam = 1;
  options.on_text = {};
  const std::string greedy = fluent.translate(sources[0], options).text();
  options.stop = {greedy.substr(6, 3)};
  options.on_text = [&](std::size_t index, std::string_view text) { streamed.at(index) += text; };
  const Translation stopped = fluent.translate(sources[0], options);
  CHECK(stopped.text() == greedy.substr(0, greedy.find(options.stop[0])));
  CHECK(streamed[0] == stopped.text());
  CHECK(stopped.hypotheses[0].tokens <= 5);
}

TEST_CASE_METHOD(Loaded, "a min-p of 1 leaves sampling the greedy text") {
  const std::string greedy = translator.translate("a b c", {.beam = 1, .min_length = 9}).text();
  CHECK(translator.translate("a b c", {.min_length = 9, .sampling = Sampling{.temperature = 9, .min_p = 1}}).text() ==
        greedy);
  CHECK(translator.translate("a b c", {.min_length = 9, .sampling = Sampling{.temperature = 9}}).text() != greedy);
}

TEST_CASE_METHOD(Loaded, "several threads may call at once") {
  std::vector<std::string> sources(40);
  for (std::size_t i = 0; i < sources.size(); ++i) sources[i] = {"abcdef"[i % 6], ' ', "abcdef"[i / 7]};
  const std::vector<std::string> expected = texts_of(translator.translate(sources));
  const auto together = [&] { return texts_of(translator.translate(sources)); };
  const auto singly = [&] {
    std::vector<std::string> texts = sources;
    for (std::string& text : texts) text = translator.translate(text).text();
    return texts;
  };
  std::array calls{std::async(std::launch::async, together), std::async(std::launch::async, singly),
                   std::async(std::launch::async, together), std::async(std::launch::async, singly)};
  for (auto& call : calls) CHECK(call.get() == expected);
}

TEST_CASE_METHOD(Loaded, "options that cannot work are refused") {
  const SearchOptions wrong =
      GENERATE(SearchOptions{.beam = 0}, SearchOptions{.beam = 2, .n_best = 3}, SearchOptions{.length_penalty = NAN},
               SearchOptions{.min_length = 5, .max_length = 4}, SearchOptions{.beam = 2, .sampling = Sampling{}},
               SearchOptions{.sampling = Sampling{.temperature = 0}}, SearchOptions{.batch_size = -1});
  CHECK_THROWS_AS(translator.translate({"a", "b"}, wrong), UsageError);
}

TEST_CASE_METHOD(Loaded, "calls that do not fit the model are refused") {
  CHECK_THROWS_AS(translator.translate("a", {}, {.ablated = {{AttentionKind::encoder, 1, 0}}}), UsageError);
  CHECK_THROWS_AS(translator.translate("a", {.max_source_length = 3}, {.prefix = "a b c"}), UsageError);
  CHECK_THROWS_AS(translator.score(std::vector<std::string>(2), std::vector<std::string>(1)), UsageError);
  CHECK_THROWS_WITH(translator.attention(test::repeated("a ", 1100)), ContainsSubstring("1101 tokens"));
}
