#include "tokenize/tokenizer.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include <heed/error.hpp>

#include "catch.hpp"
#include "data/lines.hpp"
#include "scratch.hpp"
#include "tokenize/extend.hpp"
#include "tokenize/learn.hpp"
#include "warnings.hpp"

using namespace heed;
using namespace heed::test;
using Lines = std::vector<std::string>;

namespace {

// tools/reference/text_values.py writes this folder.
const std::filesystem::path expected = "tokenize/expected";

const Lines scripts{"می\u200Cخواهم بروم", "क्\u200Dष कुत्ता दौड़ता है", "狗在街上跑", "a 👩\u200D🔬 and ❤\uFE0F 🇩🇪",
                    "ﬁne x² Ａ",          "▁a b▁c ▁ ▃▅▇ d▅ e▁"};
const Lines specials{"say <pad> or </s> or <unk> or <s> or [EOS] now"};
const Lines prose{"Der Hund läuft, oder?", "He said \"it's 3.5 (or so)\" and left.", "Die Straße ist schön."};

Lines corpus() {
  Lines lines;
  for (const Lines& part : {scripts, specials, prose, scripts, specials, prose})
    lines.insert(lines.end(), part.begin(), part.end());
  return lines;
}

std::shared_ptr<const PipelineTokenizer> learn(const std::string& kind, const Lines& lines = corpus(), int size = 0,
                                               const Warn& warn = {}) {
  return learn_tokenizer(lines, {parse_tokenizer_kind(kind), size, 2, warn});
}

void save(const Tokenizers& tokenizers, const Scratch& scratch) {
  for (const auto& [name, bytes] : tokenizer_files(tokenizers)) scratch.write(name, bytes);
}

nlohmann::json expected_lines(const std::string& name) {
  auto rows = nlohmann::json::parse(slurp(expected / name / "lines.json"));
  REQUIRE(!rows.empty());
  return rows;
}

}  // namespace

TEST_CASE("every learned tokenizer keeps text as it is") {
  const std::string kind = GENERATE("word", "char", "bpe", "unigram");
  CAPTURE(kind);
  const auto tokenizer = learn(kind);
  const SpecialTokens special = tokenizer->special();

  for (const Lines& part : {scripts, prose})
    for (const std::string& line : part) CHECK(tokenizer->decode(tokenizer->encode(line)) == line);

  const Tokens clean = tokenizer->encode("Der Hund läuft");
  for (const char* form :
       {"Der Hund la\u0308uft", "Der\u00A0Hund\u202Fläuft", "  Der  Hund läuft \t", "Der\rHund\u2028läuft"})
    CHECK(tokenizer->encode(form) == clean);
  CHECK(tokenizer->encode(" \u00A0") == Tokens{special.end});

  Tokens spelled = tokenizer->encode(specials[0]);
  CHECK(tokenizer->decode(spelled) == specials[0]);
  CHECK(spelled.back() == special.end);
  spelled.pop_back();
  CHECK(std::ranges::none_of(spelled, [&](Token token) {
    return token == special.end || token == special.unknown || token == special.padding || token == special.start;
  }));

  CHECK(std::ranges::count(tokenizer->encode("Der Ж Hund"), special.unknown) == 1);
  CHECK(tokenizer->decode(tokenizer->encode("Der Ж Hund")) == "Der <unk> Hund");
  CHECK(tokenizer->decode(Tokens{-1, tokenizer->size(), special.end}).empty());

  const WordTokens words = tokenizer->encode_words("Die Straße ist schön.");
  std::vector<Tokens> grouped(4);
  for (std::size_t i = 0; i + 1 < words.tokens.size(); ++i) grouped.at(words.words.at(i)).push_back(words.tokens[i]);
  CHECK(tokenizer->decode(grouped[1]) == "Straße");
  CHECK(tokenizer->decode(grouped[3]) == "schön.");
  CHECK(words.words.back() == -1);
}

TEST_CASE("no-break spaces survive in a target, and are spaces in a source") {
  const std::string line = "Il dit\u00A0: «\u202Foui\u202F» à 10\u00A0000 amis";
  TokenizerOptions options{parse_tokenizer_kind(GENERATE("char", "bpe", "unigram")), 0, 2, {}, true};
  const auto learned = learn_tokenizer(Lines(3, line), options);
  const auto tokenizer = tokenizers_from(learned->files()).target;
  CHECK(tokenizer->decode(tokenizer->encode_target(line)) == line);
  CHECK(tokenizer->encode(line) == tokenizer->encode_target("Il dit : « oui » à 10 000 amis"));
  CHECK(tokenizer->encode_target("\u00A0Il \u00A0dit\u2007oui\u00A0") == tokenizer->encode("Il dit oui"));
}

TEST_CASE("tokenizers are learned, saved and loaded reproducibly") {
  const std::string kind = GENERATE("word", "char", "bpe", "unigram");
  CAPTURE(kind);
  const Tokenizers learned{learn(kind), learn("char", prose)};
  CHECK((learn(kind)->files("") == learned.source->files("")));

  const Scratch scratch;
  save(learned, scratch);
  const Tokenizers loaded = load_tokenizers(scratch.path());
  CHECK((tokenizer_files(loaded) == tokenizer_files(learned)));
  CHECK(tokenizer_name(loaded.source->kind()) == kind);
  CHECK(loaded.source->encode(prose[1]) == learned.source->encode(prose[1]));
  CHECK(loaded.source != loaded.target);

  for (const auto& [name, bytes] : learned.source->files("source.")) {
    scratch.write(name, bytes.substr(0, 7));
    CHECK_THROWS_WITH(load_tokenizers(scratch.path()), ContainsSubstring(name));
    std::filesystem::remove(scratch / name);
    CHECK_THROWS_WITH(load_tokenizers(scratch.path()), ContainsSubstring(name));
    scratch.write(name, bytes);
  }
}

TEST_CASE("a vocabulary shrinks to its text, and cannot be smaller than its alphabet") {
  const std::string kind = GENERATE("char", "bpe", "unigram");
  CAPTURE(kind);
  const Lines lines{"abc cab", "bad dab"};
  Warnings warnings;
  const int size = learn(kind, lines, 8000, warnings.sink())->size();
  CHECK(size < 50);
  CHECK_THAT(warnings.text, ContainsSubstring("8000, so it shrinks to " + std::to_string(size)));

  const int minimum = 5 + (kind == "char" ? 4 : 2);  // four letters, the space, and the special tokens
  CHECK_THROWS_WITH(learn(kind, lines, minimum - 1), ContainsSubstring("the minimum is " + std::to_string(minimum)));
  const auto smallest = learn(kind, lines, minimum);
  CHECK(smallest->size() == minimum);
  CHECK(smallest->decode(smallest->encode("dab cab")) == "dab cab");
  CHECK_THROWS_WITH(learn(kind, {"", " "}), ContainsSubstring("no text"));
}

TEST_CASE("subwords are learned from a word of any length") {
  const std::string kind = GENERATE("bpe", "unigram");
  std::string word;
  for (int i = 0; word.size() < 70'000; ++i) word += std::to_string(i);
  const auto tokenizer = learn(kind, {word}, 20);
  CHECK((tokenizer->decode(tokenizer->encode(word)) == word));
}

TEST_CASE("a word vocabulary holds the words that occur twice, the most frequent first") {
  const Lines lines{"dog, cat, dog", "dog bird cat"};
  const auto tokenizer = learn("word", lines);
  Lines spellings;
  for (Token token = 0; token < tokenizer->size(); ++token) spellings.push_back(tokenizer->spelling(token));
  CHECK(spellings == Lines{"<unk>", "<pad>", "<s>", "</s>", "dog", ",", "cat"});
  CHECK(tokenizer->encode("bird,cat") == Tokens{0, 5, 6, 3});
  CHECK(learn("word", lines, 5)->encode("dog cat") == Tokens{4, 0, 3});
  CHECK_THROWS_WITH(learn("word", {"all words differ"}), ContainsSubstring("no word occurs 2 times"));
}

TEST_CASE("words are joined as the training text joins them") {
  const auto tokenized = learn("word", Lines(2, "yes , it is ."));
  CHECK(tokenized->decode(tokenized->encode("it is, yes.")) == "it is , yes .");
  const auto ordinary = learn("word", Lines(2, "yes, it is."));
  CHECK(ordinary->decode(ordinary->encode("it is , yes .")) == "it is, yes.");
}

TEST_CASE("tokenizer.json is the file that Hugging Face tokenizers loaded, and gives its ids") {
  const std::string kind = GENERATE("word", "char");
  const auto tokenizer = learn(kind, read_lines(expected / "training.txt"));
  CHECK(tokenizer->files("").at("tokenizer.json") == slurp(expected / kind / "tokenizer.json"));
  for (const auto& row : expected_lines(kind)) {
    INFO(kind << row.at("line"));
    CHECK(tokenizer->encode(row.at("line").get<std::string>()) == row.at("ids").get<Tokens>());
  }
}

TEST_CASE("pretrained tokenizers give the ids and the text of transformers") {
  const auto check = [](const std::filesystem::path& folder, const std::string& name) {
    const Tokenizers tokenizers = load_tokenizers(folder);
    CHECK(tokenizer_name(tokenizers.source->kind()) == name);
    for (const auto& row : expected_lines(name)) {
      const auto line = row.at("line").get<std::string>();
      CAPTURE(folder, line);
      CHECK(tokenizers.source->encode(line) == row.at("ids").get<Tokens>());
      CHECK(tokenizers.target->encode(line) == row.at("target_ids").get<Tokens>());
      CHECK(tokenizers.target->decode(row.at("target_ids").get<Tokens>()) == row.at("text").get<std::string>());
    }
  };
  check(expected / "marian", "marian");
  check(expected / "t5", "t5");

  const Scratch without_spiece;
  for (const char* name : {"tokenizer.json", "tokenizer_config.json"})
    without_spiece.write(name, slurp(expected / "t5" / name));
  check(without_spiece.path(), "t5");
}

TEST_CASE("a vocabulary without the word mark as text takes it for a space, as released folders do") {
  const auto tokenizer = load_tokenizers("store/data/format-1/model").source;
  CHECK(tokenizer->encode("one▁two") == tokenizer->encode("one two"));
}

TEST_CASE("missing characters are added after the model's rows, and old ids stay") {
  const std::string kind = GENERATE("char", "bpe", "unigram", "marian", "t5", "t5 from JSON");
  const bool shared = GENERATE(true, false);
  const int spare_rows = GENERATE(0, 5);
  CAPTURE(kind, shared, spare_rows);
  const Scratch scratch;
  Tokenizers old;
  if (kind == "t5 from JSON") {
    for (const char* name : {"tokenizer.json", "tokenizer_config.json"})
      scratch.write(name, slurp(expected / "t5" / name));
    old = load_tokenizers(scratch.path());
  } else if (kind == "marian" || kind == "t5") {
    old = load_tokenizers(expected / kind);
  } else {
    old.source = learn(kind, prose);
    old.target = shared ? old.source : learn(kind, prose);
  }
  const Lines sources{"the собака said", "a▁b ▅"};
  const Lines targets{"Der 狗狗 läuft", "the с"};
  const int rows = old.source->size() + spare_rows;
  const ExtendedTokenizers extended = with_characters(old, {sources, rows}, {targets, rows});
  for (const char* character : {"с", "狗", "▁", "▅"}) CHECK(std::ranges::count(extended.added, character) == 1);

  save(extended.tokenizers, scratch);
  const Tokenizers loaded = load_tokenizers(scratch.path());
  CHECK((tokenizer_files(loaded) == tokenizer_files(extended.tokenizers)));
  CHECK((loaded.source == loaded.target) == (old.source == old.target));
  for (const std::string& line : sources) CHECK(loaded.source->decode(loaded.source->encode(line)) == line);
  for (const std::string& line : targets) CHECK(loaded.target->decode(loaded.target->encode(line)) == line);
  CHECK(loaded.target->encode("狗").end()[-2] >= rows);
  for (Token token = 0; token < old.source->size(); ++token)
    CHECK(loaded.source->spelling(token) == old.source->spelling(token));
  for (Token token = old.source->size(); token < rows; ++token) CHECK(loaded.source->decode(Tokens{token}).empty());
  const std::string known = kind.starts_with("t5") ? "The <extra_id_1> is old" : "it is";
  CHECK(loaded.source->encode(known) == old.source->encode(known));

  const ExtendedTokenizers again = with_characters(loaded, {sources, 0}, {targets, 0});
  CHECK((again.added.empty() && again.tokenizers.source == loaded.source));
}
