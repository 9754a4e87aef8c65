#include "inference/search/search.hpp"

#include <numeric>
#include <set>

#include <heed/backend/hash.hpp>
#include <heed/nn/sampling.hpp>

#include "catch.hpp"
#include "toy_stepper.hpp"

using namespace heed;
using namespace heed::inference;
using namespace heed::test;

namespace {

constexpr Token end_token = 0;

bool repeats_ngram(const Tokens& tokens, int n) {
  std::set<Tokens> seen;
  for (auto first = tokens.begin(); n > 0 && tokens.end() - first >= n; ++first) {
    if (!seen.emplace(first, first + n).second) return true;
  }
  return false;
}

/// Every translation that the settings allow, by plain recursion.
void enumerate(const ToyModel& model, const SearchSettings& settings, int limit, const Found& prefix,
               std::vector<Found>& all) {
  const std::vector<float> next = log_probabilities_of(model(0, prefix.tokens));
  const int length = static_cast<int>(prefix.tokens.size()) + 1;
  for (Token token = 0; token < settings.vocabulary; ++token) {
    Found found = prefix;
    found.finish = token == end_token ? Finish::end_token : Finish::length;
    found.tokens.push_back(token);
    found.log_probability += next[token];
    found.score = found.log_probability / std::pow(length, settings.length_penalty);
    if (std::count(settings.suppressed.begin(), settings.suppressed.end(), token) > 0) continue;
    if (repeats_ngram(found.tokens, settings.no_repeat_ngram) || (found.complete() && length <= settings.min_length))
      continue;
    if (found.complete() || length == limit) {
      all.push_back(found);
    } else {
      enumerate(model, settings, limit, found, all);
    }
  }
}

SearchGoal goal_for(int sentence, int limit, std::uint64_t key = 0) {
  static const Tokens numbers{0, 1, 2, 3};
  return {std::span(numbers).subspan(sentence, 1), limit, key};
}

std::vector<Found> search_one(const ToyModel& model, const SearchSettings& settings, int limit, std::uint64_t key = 0) {
  ToyStepper stepper(model);
  return search(stepper, std::vector{goal_for(0, limit, key)}, settings).at(0);
}

/// So many 1s, and then the end.
Tokens ones(std::size_t count) {
  Tokens tokens(count, 1);
  tokens.push_back(end_token);
  return tokens;
}

ToyModel only_sentence(const ToyModel& model, int sentence) {
  return [=](int, const Tokens& history) { return model(sentence, history); };
}

ToyModel constant(const std::vector<float>& probabilities) {
  std::vector<float> logits(probabilities.size());
  std::transform(probabilities.begin(), probabilities.end(), logits.begin(), [](float p) { return std::log(p); });
  return [=](int, const Tokens&) { return logits; };
}

/// Is sure of as many 1s as the sentence's number plus two, and then of the end. Its second choice is always the end.
std::vector<float> counting(int sentence, const Tokens& history) {
  return std::ssize(history) < sentence + 2 ? std::vector<float>{1, 12, 0, 0} : std::vector<float>{12, 0, 0, 0};
}

}  // namespace

TEST_CASE("a beam that holds every translation equals exhaustive search") {
  const SearchSettings rules =
      GENERATE(SearchSettings{}, SearchSettings{.suppressed = {2}}, SearchSettings{.min_length = 3},
               SearchSettings{.no_repeat_ngram = 2}, SearchSettings{.no_repeat_ngram = 3});
  SearchSettings settings = rules;
  settings.vocabulary = 4;
  settings.beam = 364;
  settings.length_penalty = GENERATE(-0.5F, 0.0F, 0.6F, 1.0F, 2.0F);
  settings.n_best = GENERATE(1, 6);
  for (unsigned seed = 0; seed < 4; ++seed) {
    const ToyModel model = random_model(4, seed);
    std::vector<Found> all;
    enumerate(model, settings, 5, {}, all);
    std::stable_sort(all.begin(), all.end(), [](const Found& a, const Found& b) { return a.score > b.score; });
    const std::vector<Found> found = search_one(model, settings, 5);
    REQUIRE(std::ssize(found) == settings.n_best);
    for (std::size_t i = 0; i < found.size(); ++i) {
      CHECK(found[i].tokens == all[i].tokens);
      CHECK(found[i].complete() == all[i].complete());
      CHECK(found[i].score == Approx(all[i].score));
    }
  }
}

TEST_CASE("a beam of one takes the likeliest token that is not suppressed") {
  for (unsigned seed = 0; seed < 20; ++seed) {
    const ToyModel model = random_model(12, seed);
    Tokens expected;
    while (expected.size() < 15) {
      const std::vector<float> logits = model(0, expected);
      const auto token = static_cast<Token>(std::max_element(logits.begin(), logits.begin() + 5) - logits.begin());
      expected.push_back(token);
      if (token == end_token) break;
    }
    CHECK(search_one(model, {.vocabulary = 12, .suppressed = {5, 6, 7, 8, 9, 10, 11}}, 15).at(0).tokens == expected);
  }
}

TEST_CASE("a sentence's results do not depend on its batch") {
  const ToyModel model = random_model(7, 3);
  const SearchSettings settings =
      GENERATE(SearchSettings{.vocabulary = 7, .beam = 4, .n_best = 3},
               SearchSettings{.vocabulary = 7, .beam = 40, .n_best = 3, .repetition_penalty = 2},
               SearchSettings{.vocabulary = 7, .temperature = 1},
               SearchSettings{.vocabulary = 7, .no_repeat_ngram = 2, .temperature = 1, .top_k = 3});
  const std::vector goals{goal_for(0, 9, 11), goal_for(1, 3, 12), goal_for(2, 14, 13), goal_for(3, 1, 14)};
  ToyStepper stepper(model);
  const auto together = search(stepper, goals, settings);
  for (int i = 0; i < 4; ++i) {
    const std::vector<Found> alone = search_one(only_sentence(model, i), settings, goals[i].max_length, goals[i].key);
    for (int rank = 0; rank < settings.n_best; ++rank) CHECK(together[i].at(rank).tokens == alone.at(rank).tokens);
  }
}

TEST_CASE("an n-best list has the best spelling of each text, and is filled up with other texts") {
  const auto text_of = [](const Tokens& tokens) {
    std::string text;
    for (const Token token : tokens) text += token == 3 ? "ab" : token == 1 ? "a" : token == 2 ? "b" : "";
    return text;
  };
  SearchSettings settings{.vocabulary = 4, .beam = GENERATE(8, 364), .n_best = 8, .decode = text_of};
  for (unsigned seed = 0; seed < 10; ++seed) {
    const ToyModel model = random_model(4, seed);
    std::vector<Found> all;
    enumerate(model, settings, 5, {}, all);
    std::ranges::stable_sort(all, std::greater{}, &Found::score);
    std::set<std::string> texts;
    std::erase_if(all, [&](const Found& found) { return !texts.insert(text_of(found.tokens)).second; });
    texts.clear();
    for (const Found& found : search_one(model, settings, 5)) {
      if (settings.beam == 364) CHECK(found.tokens == all[texts.size()].tokens);
      CHECK(texts.insert(text_of(found.tokens)).second);
    }
    CHECK(texts.size() == 8);
  }
}

TEST_CASE("a wide beam never asks each row for as many tokens as it is wide") {
  ToyStepper stepper(random_model(300, 1));
  CHECK(search(stepper, std::vector{goal_for(0, 3)}, {.vocabulary = 300, .beam = 200, .n_best = 200}).at(0).size() ==
        200);
  CHECK(stepper.most_asked <= 32);
}

TEST_CASE("many banned tokens are passed over as a few are") {
  const ToyModel model = random_model(100, 2);
  for (const int banned : {3, 90}) {
    SearchSettings settings{.vocabulary = 100, .end_tokens = {}, .suppressed = Tokens(banned)};
    std::iota(settings.suppressed.begin(), settings.suppressed.end(), 0);
    Tokens expected;
    while (expected.size() < 30) {
      const std::vector<float> logits = model(0, expected);
      expected.push_back(static_cast<Token>(std::max_element(logits.begin() + banned, logits.end()) - logits.begin()));
    }
    CHECK(search_one(model, settings, 30).at(0).tokens == expected);
  }
}

TEST_CASE("what a beam reports as settled begins every result") {
  for (unsigned seed = 0; seed < 10; ++seed) {
    Tokens settled;
    SearchGoal goal = goal_for(0, 40);
    goal.on_settled = [&](std::span<const Token> tokens) { settled.assign(tokens.begin(), tokens.end()); };
    ToyStepper stepper(random_model(5, seed));
    const auto results = search(stepper, {&goal, 1}, {.vocabulary = 5, .beam = 3, .n_best = 2, .min_length = 30});
    CHECK(!settled.empty());
    for (const Found& found : results.at(0)) CHECK(std::ranges::mismatch(settled, found.tokens).in1 == settled.end());
  }
}

TEST_CASE("finished sentences leave the batch") {
  ToyStepper stepper(counting);
  search(stepper, std::vector{goal_for(0, 50), goal_for(1, 50), goal_for(2, 50)}, {.vocabulary = 4});
  CHECK(stepper.rows_by_step == std::vector<std::size_t>{3, 3, 3, 2, 1});
}

TEST_CASE("unlikely early endings do not stop the search before the best row ends") {
  CHECK(search_one(only_sentence(counting, 10), {.vocabulary = 4, .beam = 3}, 50).at(0).tokens == ones(12));
}

TEST_CASE("the search stops once no row can win") {
  ToyStepper stepper([](int, const Tokens& history) {
    return history == Tokens{1} ? std::vector<float>{12, 0, 0, 0} : std::vector<float>{-30, 12, 0, 0};
  });
  CHECK(search(stepper, std::vector{goal_for(0, 50)}, {.vocabulary = 4, .beam = 3})[0][0].tokens == ones(1));
  CHECK(stepper.rows_by_step.size() == 2);
}

TEST_CASE("a loop stops at the limit, and can be ranked after what ended") {
  const ToyModel looping = constant({0.1F, 0.85F, 0.05F});
  const Found loop = search_one(looping, {.vocabulary = 3, .beam = 2}, 30).at(0);
  CHECK(loop.tokens == Tokens(30, 1));
  CHECK_FALSE(loop.complete());
  CHECK(search_one(looping, {.vocabulary = 3, .beam = 2, .prefer_complete = true}, 30).at(0).complete());
}

TEST_CASE("rules that leave no token end the translation") {
  const bool samples = GENERATE(false, true);
  const SearchSettings settings{.vocabulary = 3,
                                .beam = samples ? 1 : 2,
                                .min_length = 9,
                                .no_repeat_ngram = 1,
                                .temperature = samples ? 1.0F : 0.0F};
  CHECK(search_one(random_model(3, 1), settings, 20).at(0).tokens.size() == 2);
}

TEST_CASE("probabilities that are not numbers are an error") {
  const SearchSettings settings{.vocabulary = 2, .temperature = GENERATE(0.0F, 1.0F), .scored = GENERATE(false, true)};
  CHECK_THROWS_WITH(search_one(constant({0.5F, NAN}), settings, 5), ContainsSubstring("not numbers"));
}

TEST_CASE("samples follow the distribution that the options leave") {
  struct Case {
    nn::SampleOptions sampling;
    Tokens suppressed;
    std::vector<double> expected;
  };
  const Case c = GENERATE(
      Case{{}, {}, {0.1, 0.2, 0.4, 0.3}}, Case{{.temperature = 0.5F}, {}, {1 / 30.0, 4 / 30.0, 16 / 30.0, 9 / 30.0}},
      Case{{.top_k = 2}, {}, {0, 0, 4 / 7.0, 3 / 7.0}}, Case{{.top_k = 2}, {2}, {0, 0.4, 0, 0.6}},
      Case{{.top_p = 0.75F}, {}, {0, 2 / 9.0, 4 / 9.0, 3 / 9.0}},
      Case{{.top_k = 3, .top_p = 0.75F}, {}, {0, 0, 4 / 7.0, 3 / 7.0}}, Case{{.top_p = 0}, {2}, {0, 0, 0, 1}},
      Case{{.min_p = 0.4F}, {}, {0, 2 / 9.0, 4 / 9.0, 3 / 9.0}});
  constexpr int draws = 4000;
  const std::vector<float> probabilities{0.1F, 0.2F, 0.4F, 0.3F};
  std::vector<double> counts(4);
  std::vector<SearchGoal> goals(draws);
  for (int i = 0; i < draws; ++i) goals[i] = goal_for(0, 1, detail::random_bits(7, i));
  const SearchSettings settings{.vocabulary = 4,
                                .suppressed = c.suppressed,
                                .temperature = c.sampling.temperature,
                                .top_k = static_cast<int>(c.sampling.top_k),
                                .top_p = c.sampling.top_p,
                                .min_p = c.sampling.min_p,
                                .scored = GENERATE(true, false)};
  ToyStepper stepper(constant(probabilities));
  for (const std::vector<Found>& found : search(stepper, goals, settings)) {
    const Token token = found.at(0).tokens.at(0);
    if (++counts[token] == 1) CHECK(found[0].log_probability == Approx(std::log(probabilities[token])));
  }
  for (std::size_t token = 0; token < 4; ++token) {
    const double p = c.expected[token];
    CHECK(counts[token] / draws == Approx(p).margin(4 * std::sqrt(p * (1 - p) / draws)));
  }
}

TEST_CASE("each key and each step draws afresh") {
  const SearchSettings settings{.vocabulary = 5, .min_length = 40, .temperature = 1};
  const ToyModel even = constant({0.2F, 0.2F, 0.2F, 0.2F, 0.2F});
  const Tokens tokens = search_one(even, settings, 40, 1).at(0).tokens;
  CHECK(std::set(tokens.begin(), tokens.end()) == std::set<Token>{1, 2, 3, 4});
  CHECK(tokens != search_one(even, settings, 40, 2).at(0).tokens);
}

TEST_CASE("sample draws with the probabilities of its definition") {
  using axes::Batch, axes::Vocab;
  const nn::SampleOptions options = GENERATE(nn::SampleOptions{}, nn::SampleOptions{0.7F, 9},
                                             nn::SampleOptions{2, 0, 0.6F}, nn::SampleOptions{1.5F, 12, 0.9F, 0.2F});
  // Numbers that are spread evenly give each class its share, to within a draw.
  const Batch draws(2000);
  const auto logits = Tensor<float, Vocab>::from(random_model(20, 5)(0, {}), Vocab(20));
  const auto drawn =
      nn::sample(repeat<"vocab -> batch vocab">(logits, draws), (arange<double>(draws) + 0.5) / 2000.0, options);
  const auto expected = nn::definition::sample_probabilities<Vocab>(logits, options);
  CHECK(max(abs(mean<Batch>(one_hot(drawn.classes, Vocab(20))) - expected)).item() < 1.01 / 2000);
  CHECK(drawn.logits.to_vector() == select<Vocab>(logits, drawn.classes).to_vector());
}
