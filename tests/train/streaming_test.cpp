// A corpus that is read several times and tokenized in blocks.
#include <algorithm>

#include "catch.hpp"
#include "scratch.hpp"
#include "tokenize/learn.hpp"
#include "train/tasks/random.hpp"
#include "train/tasks/translation/corpus/line_encoder.hpp"
#include "train/tasks/translation/corpus/tokenize.hpp"

using namespace heed;

TEST_CASE("files warn once however often they are read, and must not change meanwhile") {
  const test::Scratch scratch;
  int warnings = 0;
  const PairSource pairs = pairs_in_files({scratch.write("a", "caf\xE9 noir\n"), scratch.write("b", "black\n"), {}, ""},
                                          {"", [&](const auto&) { ++warnings; }}, scratch.path());
  std::string text;
  const auto take = [&](const TextPair& pair) { text += pair.source + ';'; };
  pairs(take);
  pairs(take);
  CHECK(text == "café noir;café noir;");
  CHECK(warnings == 1);
  scratch.write("b", "white\n");
  CHECK_THROWS_WITH(pairs(take), ContainsSubstring("changed while it was being read"));
}

TEST_CASE("remembering words changes no token") {
  const std::vector<std::string> parts = {"the",    "dog",   "s",  "König", "o\u0308", "\u0301", "▁",
                                          "</s>",   " ",     " ",  "\t",    "\u00A0",  "\u3000", "猫",
                                          "\u200D", "<unk>", "😀", "ж",     ".",       "\x01"};
  Random random(3);
  const auto lines = [&](std::size_t known) {
    std::vector<std::string> all(1500);
    for (std::string& line : all) {
      for (std::size_t left = random.below(12); left > 0; --left) line += parts[random.below(known)];
    }
    return all;
  };
  const auto kind = GENERATE(TokenizerKind::bpe, TokenizerKind::character);
  const auto tokenizer = learn_tokenizer(lines(parts.size() - 4), {kind, 0, 1, {}});
  LineEncoder encoder(*tokenizer, 300);
  std::vector<std::string> different;
  for (const std::string& line : lines(parts.size())) {
    if (encoder.encode(line) != tokenizer->encode(line)) different.push_back(line);
  }
  CAPTURE(different);
  CHECK(different.empty());
}

TEST_CASE("blocks and workers keep the pairs in order") {
  std::vector<TextPair> pairs(40'000);
  for (std::size_t i = 0; i < pairs.size(); ++i) pairs[i] = {std::to_string(i), i % 1000 == 7 ? "0123456789" : "0"};
  const auto digits = learn_tokenizer(std::vector<std::string>{"0123456789"}, {TokenizerKind::character, 0, 1, {}});
  ThreadPool pool(3);
  std::vector<int> numbers;
  const Skipped too_long = tokenize({pairs_in_memory(pairs), pairs.size()}, {{digits, digits}, 6}, pool,
                                    [&](auto source, auto) { numbers.push_back(std::stoi(digits->decode(source))); });
  CHECK((too_long.count == 40 && too_long.first_line == 8));
  CHECK(numbers.size() == pairs.size() - 40);
  CHECK(std::ranges::adjacent_find(numbers, std::greater_equal{}) == numbers.end());
}
