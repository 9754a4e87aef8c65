#include "train/tasks/translation/corpus/demo.hpp"

#include <fmt/core.h>

#include <array>
#include <unordered_set>

#include "train/tasks/random.hpp"

namespace heed {
namespace {

using Word = std::string_view;

/// German declines the plural like a fourth gender.
enum Gender { masculine, feminine, neuter, plural };
enum Case { nominative, accusative };

struct Noun {
  Word english, english_plural, german, german_plural;
  Gender gender;
};

constexpr std::array<Noun, 12> nouns = {{
    {"dog", "dogs", "Hund", "Hunde", masculine},
    {"man", "men", "Mann", "Männer", masculine},
    {"bird", "birds", "Vogel", "Vögel", masculine},
    {"king", "kings", "König", "Könige", masculine},
    {"cat", "cats", "Katze", "Katzen", feminine},
    {"woman", "women", "Frau", "Frauen", feminine},
    {"mouse", "mice", "Maus", "Mäuse", feminine},
    {"cow", "cows", "Kuh", "Kühe", feminine},
    {"child", "children", "Kind", "Kinder", neuter},
    {"horse", "horses", "Pferd", "Pferde", neuter},
    {"girl", "girls", "Mädchen", "Mädchen", neuter},
    {"pig", "pigs", "Schwein", "Schweine", neuter},
}};

constexpr std::array<std::array<Word, 2>, 6> adjectives = {{{"small", "klein"},
                                                            {"big", "groß"},
                                                            {"young", "jung"},
                                                            {"happy", "glücklich"},
                                                            {"tired", "müd"},
                                                            {"wild", "wild"}}};

/// Tables are by case, then gender.
struct Article {
  Word english, english_plural;
  std::array<std::array<Word, 4>, 2> german, adjective_ending;
};

constexpr std::array<Article, 2> articles = {{
    {"the",
     "the",
     {{{"der", "die", "das", "die"}, {"den", "die", "das", "die"}}},
     {{{"e", "e", "e", "en"}, {"en", "e", "e", "en"}}}},
    {"a",
     "some",
     {{{"ein", "eine", "ein", "einige"}, {"einen", "eine", "ein", "einige"}}},
     {{{"er", "e", "es", "e"}, {"en", "e", "es", "e"}}}},
}};

/// The plural has the form of the infinitive, in both languages.
struct Forms {
  Word singular, infinitive, participle;
};

struct Verb {
  Forms english, german;
};

constexpr std::array<Verb, 6> verbs = {{
    {{"sees", "see", "seen"}, {"sieht", "sehen", "gesehen"}},
    {{"hears", "hear", "heard"}, {"hört", "hören", "gehört"}},
    {{"finds", "find", "found"}, {"findet", "finden", "gefunden"}},
    {{"loves", "love", "loved"}, {"liebt", "lieben", "geliebt"}},
    {{"chases", "chase", "chased"}, {"jagt", "jagen", "gejagt"}},
    {{"visits", "visit", "visited"}, {"besucht", "besuchen", "besucht"}},
}};
constexpr Verb have = {{"has", "have", ""}, {"hat", "haben", ""}};
constexpr std::array<Verb, 2> modals = {
    {{{"can", "can", ""}, {"kann", "können", ""}}, {{"must", "must", ""}, {"muss", "müssen", ""}}}};
constexpr std::array<Verb, 2> reporting = {
    {{{"says", "say", ""}, {"sagt", "sagen", ""}}, {{"knows", "know", ""}, {"weiß", "wissen", ""}}}};

template <class Items>
const auto& pick(const Items& items, Random& random) {
  return items[random.below(items.size())];
}

struct Phrase {
  std::string english, german;
  bool is_plural = false;

  Word agree(const Forms& verb) const { return is_plural ? verb.infinitive : verb.singular; }
};

Phrase noun_phrase(Case role, Random& random) {
  const Noun& noun = pick(nouns, random);
  const Article& article = pick(articles, random);
  const bool many = random.below(3) == 0;
  const Gender gender = many ? plural : noun.gender;
  Phrase phrase{std::string(many ? article.english_plural : article.english), std::string(article.german[role][gender]),
                many};
  if (random.below(3) == 0) {
    const auto& [english, german] = pick(adjectives, random);
    phrase.english += fmt::format(" {}", english);
    phrase.german += fmt::format(" {}{}", german, article.adjective_ending[role][gender]);
  }
  phrase.english += fmt::format(" {}", many ? noun.english_plural : noun.english);
  phrase.german += fmt::format(" {}", many ? noun.german_plural : noun.german);
  return phrase;
}

/// English has one order. German moves its finite verb, and `rest` is the object and any other verb.
struct Clause {
  std::string english, subject, finite, rest;

  std::string verb_second() const { return fmt::format("{} {} {}", subject, finite, rest); }
  std::string verb_first() const { return fmt::format("{} {} {}", finite, subject, rest); }
  std::string verb_last() const { return fmt::format("{} {} {}", subject, rest, finite); }
};

Clause clause(Random& random) {
  const Phrase subject = noun_phrase(nominative, random);
  const Phrase object = noun_phrase(accusative, random);
  const Verb& verb = pick(verbs, random);
  const std::size_t tense = random.below(4);
  const bool perfect = tense == 0;
  const Verb& finite = perfect ? have : tense == 1 ? pick(modals, random) : verb;
  const auto second = [&](const Forms& forms) {
    return &finite == &verb ? "" : fmt::format(" {}", perfect ? forms.participle : forms.infinitive);
  };
  return {
      fmt::format("{} {}{} {}", subject.english, subject.agree(finite.english), second(verb.english), object.english),
      subject.german, std::string(subject.agree(finite.german)), object.german + second(verb.german)};
}

TextPair sentence(Random& random) {
  const Clause main = clause(random);
  const std::size_t form = random.below(6);
  if (form < 2) return {main.english, main.verb_second()};
  if (form < 4) {
    const Phrase speaker = noun_phrase(nominative, random);
    const Verb& verb = pick(reporting, random);
    return {fmt::format("{} {} that {}", speaker.english, speaker.agree(verb.english), main.english),
            fmt::format("{} {}, dass {}", speaker.german, speaker.agree(verb.german), main.verb_last())};
  }
  const Clause other = clause(random);
  if (form == 4) {
    return {fmt::format("{} because {}", main.english, other.english),
            fmt::format("{}, weil {}", main.verb_second(), other.verb_last())};
  }
  return {fmt::format("if {}, {}", other.english, main.english),
          fmt::format("wenn {}, {}", other.verb_last(), main.verb_first())};
}

}  // namespace

DemoCorpus demo_corpus() {
  Random random(0);
  std::unordered_set<std::string> used;
  const auto draw = [&](std::size_t count) {
    std::vector<TextPair> pairs;
    while (pairs.size() < count) {
      TextPair pair = sentence(random);
      if (used.insert(pair.source).second) pairs.push_back(std::move(pair));
    }
    return pairs;
  };
  return {draw(30'000), draw(200), draw(1000)};
}

}  // namespace heed
