#include "train/tasks/translation/corpus/token_file.hpp"

#include <algorithm>

#include <heed/error.hpp>

#include "catch.hpp"
#include "scratch.hpp"

using namespace heed;

namespace {

constexpr TokenFileKey key{.fingerprint = 77, .source_vocabulary = 6, .target_vocabulary = 9, .max_length = 3};

std::string two_pairs(const test::Scratch& scratch) {
  TokenFileWriter writer(scratch / "tokens", key.fingerprint);
  writer.add(Tokens{1, 2, 3}, Tokens{4});
  writer.add(Tokens{5}, Tokens{8, 7});
  writer.commit({2, 40});
  return scratch / "tokens";
}

}  // namespace

TEST_CASE("a token file gives back its pairs, also after it is released and deleted") {
  const test::Scratch scratch;
  const TokenFile file = open_token_file(two_pairs(scratch), key);
  file.corpus.release();
  std::filesystem::remove(scratch / "tokens");
  REQUIRE(file.corpus.size() == 2);
  CHECK(std::ranges::equal(file.corpus[0].source, Tokens{1, 2, 3}));
  CHECK(std::ranges::equal(file.corpus[1].target, Tokens{8, 7}));
  CHECK((file.too_long.count == 2 && file.too_long.first_line == 40));
}

TEST_CASE("a token file may hold no pair, or more than one write's worth") {
  const test::Scratch scratch;
  const int pairs = GENERATE(0, 4096, 40'001);
  TokenFileWriter writer(scratch / "tokens", key.fingerprint);
  for (int i = 0; i < pairs; ++i) writer.add(Tokens{i % 6, 0}, Tokens{i % 9, 0});
  writer.commit({});
  const TokenCorpus corpus = open_token_file(scratch / "tokens", key).corpus;
  int right = 0;
  for (int i = 0; i < std::ssize(corpus); ++i) right += corpus[i].source[0] == i % 6 && corpus[i].target[0] == i % 9;
  CHECK(right == pairs);
}

TEST_CASE("a token file that is not committed leaves nothing") {
  const test::Scratch scratch;
  TokenFileWriter(scratch / "tokens", 1).add(Tokens(100'000, 1), Tokens{1});
  CHECK(std::filesystem::is_empty(scratch.path()));
}

TEST_CASE("a token file is refused if any bit is changed, or if it is cut off anywhere") {
  const test::Scratch scratch;
  const std::string bytes = test::slurp(two_pairs(scratch));
  const auto open = [&](std::string_view content) { return open_token_file(scratch.write("copy", content), key); };
  REQUIRE(open(bytes).corpus.size() == 2);
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    CHECK_THROWS_AS(open(bytes.substr(0, at)), Error);
    for (int bit = 0; bit < 8; ++bit) {
      std::string changed = bytes;
      changed[at] = static_cast<char>(changed[at] ^ (1 << bit));
      CHECK_THROWS_AS(open(changed), Error);
    }
  }
}

TEST_CASE("a token file with a right checksum must still fit its key") {
  const test::Scratch scratch;
  const std::string file = two_pairs(scratch);
  CHECK_THROWS_WITH(open_token_file(file, {78, 6, 9, 3}), ContainsSubstring(file) && ContainsSubstring("other text"));
  CHECK_THROWS_WITH(open_token_file(file, {77, 5, 9, 3}), ContainsSubstring("pair 2 has a token outside"));
  CHECK_THROWS_WITH(open_token_file(file, {77, 6, 8, 3}), ContainsSubstring("pair 2 has a token outside"));
  CHECK_THROWS_WITH(open_token_file(file, {77, 6, 9, 2}), ContainsSubstring("pair 1 has an impossible length"));
}
