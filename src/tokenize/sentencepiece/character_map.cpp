// A map is the size of a trie, the trie, and the replacements, each ended by a zero byte. The trie is a double array
// of darts-clone: the edges of a node lie at the node's number XOR their byte, and its value at the number itself.
#include <algorithm>
#include <cstdint>
#include <cstring>
#include <vector>

#include <heed/error.hpp>

#include "support/utf8.hpp"
#include "tokenize/sentencepiece/piece_proto.hpp"

namespace heed {
namespace {

using Unit = std::uint32_t;

constexpr std::size_t block_units = 256;
constexpr std::size_t longest_rule = 256;  // in bytes, on either side
constexpr int most_matches = 32;           // the library has room for so many rules that start a text

[[noreturn]] void refuse_map() { throw Error("the SentencePiece model's normalisation rules are damaged"); }

constexpr Unit value_flag = Unit{1} << 31;
constexpr Unit ends_rule_flag = 0x100;

Unit node_after(Unit edge, Unit unit) { return edge ^ (unit >> 10 << ((unit & 0x200) >> 6)); }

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
  static constexpr Unit no_edge = ~Unit{0};

  struct Node {
    Unit first_edge = no_edge;
    int matches = -1;
  };

  Unit follow(Unit edge) const {
    const Unit node = node_after(edge, units_[edge]);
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
      const bool ends_rule = (units_[edge] & ends_rule_flag) != 0;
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

std::optional<std::string_view> shortest_rule(std::string_view map, std::string_view text) {
  if (map.empty()) return std::nullopt;
  const auto word_at = [&](std::size_t index) {
    Unit word = 0;
    std::memcpy(&word, map.data() + index * sizeof word, sizeof word);
    return word;
  };
  Unit node = node_after(0, word_at(1));
  for (const unsigned char byte : text) {
    const Unit edge = node ^ byte, unit = word_at(1 + edge);
    if (byte == 0 || (unit & (value_flag | 0xFF)) != byte) break;
    node = node_after(edge, unit);
    if ((unit & ends_rule_flag) == 0) continue;
    const std::string_view rule = map.data() + sizeof(Unit) + word_at(0) + (word_at(1 + node) & ~value_flag);
    if (!is_utf8(rule)) refuse_map();
    return rule;
  }
  return std::nullopt;
}

}  // namespace heed
