#include "inference/search/search.hpp"

#include <set>

#include "catch.hpp"
#include "toy_stepper.hpp"

using namespace heed;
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
  const std::vector<float> next = log_softmax(model(0, prefix.tokens));
  const int length = static_cast<int>(prefix.tokens.size()) + 1;
  for (Token token = 0; token < settings.vocabulary; ++token) {
    Found found = prefix;
    found.complete = token == end_token;
    if (!found.complete) found.tokens.push_back(token);
    found.log_probability += next[token];
    found.score = found.log_probability / std::pow(length, settings.length_penalty);
    if (std::count(settings.suppressed.begin(), settings.suppressed.end(), token) > 0) continue;
    if (repeats_ngram(found.tokens, settings.no_repeat_ngram) || (found.complete && length <= settings.min_length))
      continue;
    if (found.complete || length == limit) {
      all.push_back(found);
    } else {
      enumerate(model, settings, limit, found, all);
    }
  }
}

std::vector<Found> search_one(const ToyModel& model, const SearchSettings& settings, int limit) {
  ToyStepper stepper(model);
  return beam_search(stepper, std::vector<SearchGoal>{{limit}}, settings).at(0);
}

std::vector<Found> sample_one(const ToyModel& model, const SearchSettings& settings, const Sampling& sampling,
                              SearchGoal goal) {
  ToyStepper stepper(model);
  return sample(stepper, std::vector{goal}, settings, sampling).at(0);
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
  settings.length_penalty = GENERATE(-0.5, 0.0, 0.6, 1.0, 2.0);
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
      CHECK(found[i].complete == all[i].complete);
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
      if (token == end_token) break;
      expected.push_back(token);
    }
    CHECK(search_one(model, {.vocabulary = 12, .suppressed = {5, 6, 7, 8, 9, 10, 11}}, 15).at(0).tokens == expected);
  }
}

TEST_CASE("a sentence's results do not depend on its batch") {
  const ToyModel model = random_model(7, 3);
  const SearchSettings settings{.vocabulary = 7, .beam = 4, .n_best = 3};
  const Sampling sampling{.top_k = GENERATE(0, 3)};
  const std::vector<SearchGoal> goals{{9, 11}, {3, 12}, {14, 13}, {1, 14}};
  ToyStepper searcher(model);
  ToyStepper sampler(model);
  const auto searched = beam_search(searcher, goals, settings);
  const auto sampled = sample(sampler, goals, settings, sampling);
  for (int i = 0; i < 4; ++i) {
    for (int rank = 0; rank < 3; ++rank) {
      const ToyModel alone = only_sentence(model, i);
      CHECK(searched[i].at(rank).tokens == search_one(alone, settings, goals[i].max_length).at(rank).tokens);
      CHECK(sampled[i].at(rank).tokens == sample_one(alone, settings, sampling, goals[i]).at(rank).tokens);
    }
  }
}

TEST_CASE("an n-best list has the best spelling of each text, and is filled up with other texts") {
  const auto text_of = [](const Tokens& tokens) {
    std::string text;
    for (const Token token : tokens) text += token == 3 ? "ab" : token == 1 ? "a" : "b";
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
  struct Counting : ToyStepper {
    using ToyStepper::ToyStepper;
    void best(int count, std::span<Candidate> out) override {
      most = std::max(most, count);
      ToyStepper::best(count, out);
    }
    int most = 0;
  } stepper(random_model(300, 1));
  const auto found =
      beam_search(stepper, std::vector<SearchGoal>{{3}}, {.vocabulary = 300, .beam = 200, .n_best = 200});
  CHECK(found.at(0).size() == 200);
  CHECK(stepper.most <= 32);
}

TEST_CASE("finished sentences leave the batch") {
  ToyStepper stepper(counting);
  beam_search(stepper, std::vector<SearchGoal>(3, {50}), {.vocabulary = 4});
  CHECK(stepper.rows_by_step == std::vector<std::size_t>{3, 3, 3, 2, 1});
}

TEST_CASE("unlikely early endings do not stop the search before the best row ends") {
  CHECK(search_one(only_sentence(counting, 10), {.vocabulary = 4, .beam = 3}, 50).at(0).tokens == Tokens(12, 1));
}

TEST_CASE("the search stops once no row can win") {
  ToyStepper stepper([](int, const Tokens& history) {
    return history == Tokens{1} ? std::vector<float>{12, 0, 0, 0} : std::vector<float>{-30, 12, 0, 0};
  });
  CHECK(beam_search(stepper, std::vector<SearchGoal>{{50}}, {.vocabulary = 4, .beam = 3})[0][0].tokens == Tokens{1});
  CHECK(stepper.rows_by_step.size() == 2);
}

TEST_CASE("a loop stops at the limit, and can be ranked after what ended") {
  const ToyModel looping = constant({0.1F, 0.85F, 0.05F});
  const Found loop = search_one(looping, {.vocabulary = 3, .beam = 2}, 30).at(0);
  CHECK(loop.tokens == Tokens(30, 1));
  CHECK_FALSE(loop.complete);
  CHECK(search_one(looping, {.vocabulary = 3, .beam = 2, .prefer_complete = true}, 30).at(0).complete);
}

TEST_CASE("rules that leave no token end the translation") {
  const SearchSettings settings{.vocabulary = 3, .beam = 2, .min_length = 9, .no_repeat_ngram = 1};
  CHECK(search_one(random_model(3, 1), settings, 20).at(0).tokens.size() == 2);
  CHECK(sample_one(random_model(3, 1), settings, {}, {20}).at(0).tokens.size() == 2);
}

TEST_CASE("probabilities that are not numbers are an error") {
  CHECK_THROWS_WITH(search_one(constant({NAN, NAN}), {.vocabulary = 2}, 5), ContainsSubstring("not numbers"));
}

TEST_CASE("samples follow the distribution that the options leave") {
  struct Case {
    Sampling sampling;
    Tokens suppressed;
    std::vector<double> expected;
  };
  const Case c = GENERATE(
      Case{{}, {}, {0.1, 0.2, 0.4, 0.3}}, Case{{.temperature = 0.5F}, {}, {1 / 30.0, 4 / 30.0, 16 / 30.0, 9 / 30.0}},
      Case{{.top_k = 2}, {}, {0, 0, 4 / 7.0, 3 / 7.0}}, Case{{.top_k = 2}, {2}, {0, 0.4, 0, 0.6}},
      Case{{.top_p = 0.75F}, {}, {0, 2 / 9.0, 4 / 9.0, 3 / 9.0}},
      Case{{.top_k = 3, .top_p = 0.75F}, {}, {0, 0, 4 / 7.0, 3 / 7.0}}, Case{{.top_p = 0}, {2}, {0, 0, 0, 1}});
  constexpr int draws = 4000;
  const std::vector<float> probabilities{0.1F, 0.2F, 0.4F, 0.3F};
  std::vector<double> counts(4);
  for (const Found& found :
       sample_one(constant(probabilities), {.vocabulary = 4, .suppressed = c.suppressed, .n_best = draws}, c.sampling,
                  {1, 7})) {
    const Token token = found.complete ? end_token : found.tokens.at(0);
    if (++counts[token] == 1) CHECK(found.log_probability == Approx(std::log(probabilities[token])));
  }
  for (std::size_t token = 0; token < 4; ++token) {
    const double p = c.expected[token];
    CHECK(counts[token] / draws == Approx(p).margin(4 * std::sqrt(p * (1 - p) / draws)));
  }
}

TEST_CASE("each key and each step draws afresh") {
  const SearchSettings settings{.vocabulary = 5, .min_length = 40};
  const ToyModel even = constant({0.2F, 0.2F, 0.2F, 0.2F, 0.2F});
  const Tokens tokens = sample_one(even, settings, {}, {40, 1}).at(0).tokens;
  CHECK(std::set(tokens.begin(), tokens.end()) == std::set<Token>{1, 2, 3, 4});
  CHECK(tokens != sample_one(even, settings, {}, {40, 2}).at(0).tokens);
}
