// What a model is for, and the warnings that depend on the kind of text.
#include "document/purpose.hpp"

#include "catch.hpp"
#include "document/spans.hpp"
#include "document/warnings.hpp"
#include "strings.hpp"

using namespace heed;
using namespace heed::document;
using test::repeated;

namespace {

using MakeLine = std::function<std::string(int)>;

Purpose purpose_for(const MakeLine& source, const MakeLine& target) {
  std::vector<std::string> sources, targets;
  for (int i = 0; i < 60; ++i) {
    sources.push_back(source(i));
    targets.push_back(target(i));
  }
  return purpose_of(sources, targets);
}

}  // namespace

TEST_CASE("only sentences and their translations make a translator") {
  const auto english = [](int i) { return "The dog runs" + repeated(" very", i % 7) + " far."; };
  const auto german = [](int i) { return "Der Hund läuft" + repeated(" sehr", i % 7) + " weit."; };
  const auto spelled = [](int i) { return "w a l k" + repeated(" e", i % 7); };
  CHECK(purpose_for(english, german) == Purpose::translation);
  CHECK(purpose_for(english, [](int i) { return "那只狗跑得" + repeated("非常", i % 7) + "远。"; }) ==
        Purpose::translation);

  CHECK(purpose_for(english, [](int i) { return i % 2 == 0 ? "positive" : "not about dogs"; }) == Purpose::other);
  CHECK(purpose_for([&](int i) { return repeated(english(i) + ' ', 4); }, english) == Purpose::other);
  CHECK(purpose_for(english, [&](int i) { return german(i / 7); }) == Purpose::other);
  CHECK(purpose_for(spelled, spelled) == Purpose::other);
  CHECK(purpose_for([](int i) { return repeated("ab", 2 + i % 7) + " V;PST"; },
                    [](int i) { return repeated("ab", 3 + i % 7); }) == Purpose::other);
  CHECK(purpose_of({}, {}) == Purpose::unknown);
}

TEST_CASE("the escapes of tokenized text are words, and elsewhere literals") {
  for (const char* line : {"a man &apos;s dog", "l&apos; homme &amp; son chien .", "&quot; stop &quot; he says"})
    CHECK(mark_spans(line).spans.empty());
  CHECK(mark_spans("Tom &amp; Ann&apos;s dog.").spans.size() == 2);
}

TEST_CASE("a number that loses its decimal point is warned of") {
  const auto [translation, is_warned] = GENERATE(table<std::string, bool>(
      {{"48.213.07", true}, {"4821307", true}, {"48.213,07", false}, {"48 213,07", false}, {"48213,07", false}}));
  std::vector<std::string> warnings;
  check_numbers("It costs 48,213.07 euros.", "Es kostet " + translation + " Euro.", warnings);
  CHECK(warnings.size() == (is_warned ? 1 : 0));
}
