#include <heed/tokenizer.hpp>

#include "catch.hpp"
#include "scratch.hpp"

using namespace heed;
using namespace heed::test;
using Lines = std::vector<std::string>;

TEST_CASE("a Tokenizer is learned, saved and loaded") {
  const std::string kind = GENERATE("bpe", "unigram", "word", "char");
  CAPTURE(kind);
  const Lines lines(2, "the dog sees the cat");
  const Scratch scratch;
  const Tokenizer learned = Tokenizer::learn(lines, kind);
  learned.save(scratch / "new");
  const Tokenizer loaded = Tokenizer::load(scratch / "new");

  std::vector<Token> tokens = loaded.encode("the cat sees");
  CHECK(tokens == learned.encode("the cat sees"));
  CHECK(tokens.back() != loaded.end_token());
  tokens.push_back(loaded.end_token());
  CHECK(loaded.decode(tokens) == "the cat sees");
  CHECK(loaded.encode("").empty());
  CHECK(loaded.spelling(loaded.end_token()) == "</s>");
  CHECK(loaded.spelling(loaded.size()) == "<id:" + std::to_string(learned.size()) + ">");
}

TEST_CASE("a Tokenizer refuses what cannot work") {
  const Lines lines{"abc cab"};
  CHECK(Tokenizer::learn(lines, "bpe", 7).size() == 7);
  CHECK_THROWS_AS(Tokenizer::learn(lines, "bytes"), UsageError);
  CHECK_THROWS_AS(Tokenizer::learn(lines, "bpe", 3), UsageError);
  CHECK_THROWS_AS(Tokenizer::learn(lines, "bpe", -1), UsageError);

  const Scratch scratch;
  CHECK_THROWS_WITH(Tokenizer::load(scratch.path()), ContainsSubstring("missing"));
  Tokenizer::learn(lines).save(scratch.path());
  CHECK_NOTHROW(Tokenizer::learn(lines).save(scratch.path()));
  CHECK_THROWS_WITH(Tokenizer::learn(lines, "char").save(scratch.path()), ContainsSubstring("bpe.spm: belongs to"));
}

TEST_CASE("a Tokenizer is either side of a translation model") {
  const Scratch scratch;
  const Tokenizer target = Tokenizer::load("tokenize/expected/marian", Tokenizer::Side::target);
  target.save(scratch.path());
  const std::string line = "Der Hund läuft über die Straße.";
  CHECK(Tokenizer::load(scratch.path(), Tokenizer::Side::target).encode(line) == target.encode(line));
  CHECK(Tokenizer::load(scratch.path()).encode(line) != target.encode(line));
}
