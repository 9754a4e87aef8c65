// A map is the size of a trie, the trie, and the replacements, each ended by a zero byte. The trie is a double array
// of darts-clone: the edges of a node lie at the node's number XOR their byte, and its value at the number itself.
#include <algorithm>
#include <cstdint>
#include <cstring>
#include <vector>

#include <heed/error.hpp>

#include "text/tokenize/sentencepiece/piece_proto.hpp"

namespace heed {
namespace {

using Unit = std::uint32_t;

constexpr std::size_t block_units = 256;
constexpr std::size_t longest_rule = 256;  // in bytes, on either side
constexpr int most_matches = 32;           // the library has room for so many rules that start a text

[[noreturn]] void refuse_map() { throw Error("the SentencePiece model's normalisation rules are damaged"); }

class RuleTrie {
 public:
  RuleTrie(std::string_view trie, std::string_view replacements)
      : units_(trie.size() / sizeof(Unit)),
        replacements_(replacements),
        nodes_(units_.size()),
        next_edge_(units_.size()) {
    std::memcpy(units_.data(), trie.data(), trie.size());
    for (Unit edge = 0; edge < units_.size(); ++edge) {
      if (units_[edge] >= value_flag) continue;
      Node& owner = nodes_[edge ^ (units_[edge] & 0xFF)];
      next_edge_[edge] = owner.first_edge;
      owner.first_edge = edge;
    }
  }

  void check() { matches_from(follow(0), 0); }

 private:
  static constexpr Unit value_flag = Unit{1} << 31;
  static constexpr Unit no_edge = ~Unit{0};

  struct Node {
    Unit first_edge = no_edge;
    int matches = -1;
  };

  Unit follow(Unit edge) const {
    const Unit unit = units_[edge];
    const Unit node = edge ^ (unit >> 10 << ((unit & 0x200) >> 6));
    if (node >= units_.size()) refuse_map();
    return node;
  }

  /// The most rules that one text can match from here on. Keys share their ends, so each node is worked out once.
  int matches_from(Unit node, std::size_t depth) {
    if (nodes_[node].matches >= 0) return nodes_[node].matches;
    if (depth > longest_rule) refuse_map();
    int most = 0;
    for (Unit edge = nodes_[node].first_edge; edge != no_edge; edge = next_edge_[edge]) {
      const Unit child = follow(edge);
      const bool ends_rule = (units_[edge] & 0x100) != 0;
      if (ends_rule) check_replacement(units_[child] & ~value_flag);
      most = std::max(most, matches_from(child, depth + 1) + (ends_rule ? 1 : 0));
    }
    if (most > most_matches) refuse_map();
    return nodes_[node].matches = most;
  }

  void check_replacement(std::size_t offset) const {
    if (offset >= replacements_.size()) refuse_map();
    if (replacements_.substr(offset, longest_rule + 1).find('\0') == std::string_view::npos) refuse_map();
  }

  std::vector<Unit> units_;
  std::string_view replacements_;
  std::vector<Node> nodes_;
  std::vector<Unit> next_edge_;
};

}  // namespace

void check_character_map(std::string_view map) {
  if (map.empty()) return;
  Unit size = 0;
  if (map.size() < sizeof size) refuse_map();
  std::memcpy(&size, map.data(), sizeof size);
  map.remove_prefix(sizeof size);
  if (size == 0 || size > map.size() || size % (block_units * sizeof(Unit)) != 0) refuse_map();
  RuleTrie(map.substr(0, size), map.substr(size)).check();
}

}  // namespace heed
