// Models that SentencePiece would take on trust.
#include <cstdint>

#include "catch.hpp"
#include "piece_bytes.hpp"
#include "scratch.hpp"
#include "tokenize/sentencepiece/piece_model.hpp"

using namespace heed;
using namespace heed::test;
using Lines = std::vector<std::string>;
using namespace std::string_literals;

namespace {

const std::string pieces = proto_piece("<unk>", 2) + proto_piece("▁") + proto_piece("a") + proto_piece("b");

/// A character map whose one rule turns `a` into `b`. The root is node 1, and the rule ends at node 2.
struct OneRule {
  static constexpr std::uint32_t value = 1U << 31;
  static constexpr std::uint32_t edge = 1 ^ 'a';
  static constexpr std::uint32_t edge_to(std::uint32_t node) { return (edge ^ node) << 10 | 0x100 | 'a'; }

  OneRule() {
    units[0] = 1 << 10;
    units[edge] = edge_to(2);
  }

  PieceModel load(int field = 3) const {
    const std::string trie(reinterpret_cast<const char*>(units.data()), 4 * units.size());
    const std::string map = std::string(reinterpret_cast<const char*>(&stated_size), 4) + trie + replacements;
    return PieceModel(pieces + proto_field(field, proto_field(2, map)));
  }

  std::vector<std::uint32_t> units = std::vector<std::uint32_t>(256, value);
  std::uint32_t stated_size = 1024;
  std::string replacements = "b\0"s;
};

}  // namespace

TEST_CASE_METHOD(OneRule, "normalisation rules that lead outside their tables are refused") {
  REQUIRE(load().split("a") == Lines{"▁", "b"});
  SECTION("a root outside the trie") { units[0] = 1 << 30; }
  SECTION("an edge that leaves the trie") { units[edge] = edge_to(256); }
  SECTION("an edge that leads back") { units[edge] = edge_to(1); }
  SECTION("a replacement past the end") { units[2] = value | 2; }
  SECTION("a replacement without an end") { replacements = "b"; }
  SECTION("a trie that ends within a block") { stated_size = 8; }
  SECTION("a trie larger than the map") { stated_size = 2048; }
  SECTION("more rules that start one text than the library has room for") {
    for (std::uint32_t node = 2; node < 34; ++node) units[node ^ 0x80] = (node ^ 0x80 ^ (node + 1)) << 10 | 0x180;
  }
  CHECK_THROWS_WITH(load(), ContainsSubstring("rules are damaged"));
  CHECK_THROWS_WITH(load(5), ContainsSubstring("rules are damaged"));
}

TEST_CASE("pieces that the library's trie cannot hold are refused") {
  CHECK(PieceModel(pieces + proto_piece(std::string(4096, 'c'))).spellings().size() == 5);
  CHECK_THROWS_WITH(PieceModel(pieces + proto_piece(std::string(4097, 'c'))), ContainsSubstring("longer than 4096"));
  CHECK_THROWS_WITH(PieceModel(pieces + proto_piece("\0c"s)), ContainsSubstring("zero byte"));

  std::string nested = pieces;
  for (int length = 1; length <= 64; ++length) nested += proto_piece(std::string(length, 'c'), 4);
  CHECK(PieceModel(nested).split(std::string(64, 'c')).size() == 2);
  CHECK_THROWS_WITH(PieceModel(nested + proto_piece(std::string(65, 'c'), 4)), ContainsSubstring("user-defined"));
}
