// Byte-pair encoding: the pair of neighbours whose merge was learned first is merged first.
#include <fmt/core.h>

#include <cstdint>
#include <map>
#include <nlohmann/json.hpp>
#include <queue>

#include "support/printable.hpp"
#include "tokenize/pipeline/model.hpp"
#include "tokenize/pipeline/steps.hpp"

namespace heed::pipeline {
namespace {

class Bpe final : public Model {
 public:
  Bpe(const nlohmann::json& part, BpeTables tables)
      : Model(part, std::move(tables.spellings)),
        prefix_(string_or_empty(part, "continuing_subword_prefix")),
        suffix_(string_or_empty(part, "end_of_word_suffix")),
        fuses_unknown_(part.value("fuse_unk", nlohmann::json()) == true),
        ignores_merges_(part.value("ignore_merges", nlohmann::json()) == true) {
    if (const nlohmann::json dropout = part.value("dropout", nlohmann::json()); !dropout.is_null() && dropout != 0)
      refuse("BPE option", "dropout");
    for (const nlohmann::json& merge : part.at("merges")) tables.merges.push_back(sides_of(merge));
    merges_.reserve(tables.merges.size());
    std::uint32_t rank = 0;
    for (const auto& [left, right] : tables.merges) {
      const Token id = find(std::string(left).append(right.substr(std::min(prefix_.size(), right.size()))));
      const Token first = find(left), second = find(right);
      if (id == no_token || first == no_token || second == no_token)
        throw Error(fmt::format("the merge of '{:.40}' and '{:.40}' is outside the vocabulary", printable(left),
                                printable(right)));
      merges_[key(first, second)] = {rank++, id};
    }
  }

  std::string_view type() const override { return "BPE"; }

  void write_tables(nlohmann::json& part) const override {
    for (Token id = 0; const std::string& spelling : spellings()) {
      if (!spelling.empty()) part["vocab"][spelling] = id;
      ++id;
    }
    std::map<std::uint32_t, std::uint64_t> by_rank;
    for (const auto& [pair, found] : merges_) by_rank[found.rank] = pair;
    for (const auto& [rank, pair] : by_rank)
      part["merges"].push_back(nlohmann::json::array({spellings()[pair >> 32], spellings()[pair & 0xFFFFFFFF]}));
  }

  void tokenize(std::string_view word, std::vector<Piece>& pieces) const override {
    if (const Token whole = ignores_merges_ ? find(word) : no_token; whole != no_token)
      return pieces.push_back({whole, {0, word.size()}});
    std::vector<Piece> symbols;
    for (std::string_view rest = word; !rest.empty();) {
      const std::size_t begin = word.size() - rest.size();
      const std::string_view character = take_character(rest).bytes;
      const Range range{begin, begin + character.size()};
      const Token id =
          prefix_.empty() && suffix_.empty()
              ? find(character)
              : find(std::string(begin > 0 ? prefix_ : "").append(character) + (rest.empty() ? suffix_ : ""));
      if (id != no_token) {
        symbols.push_back({id, range});
      } else if (append_bytes(word, range, symbols)) {
        continue;
      } else if (fuses_unknown_ && !symbols.empty() && symbols.back().id == unknown()) {
        symbols.back().range.second = range.second;
      } else {
        (unknown() == no_token ? pieces : symbols).push_back({unknown(), range});
      }
    }
    if (!merges_.empty()) merge(symbols);
    for (const Piece& symbol : symbols)
      if (symbol.id != no_token) pieces.push_back(symbol);
  }

 private:
  struct Merge {
    std::uint32_t rank;
    Token id;
  };

  static std::uint64_t key(Token left, Token right) {
    return std::uint64_t{static_cast<std::uint32_t>(left)} << 32 | static_cast<std::uint32_t>(right);
  }

  static std::pair<std::string_view, std::string_view> sides_of(const nlohmann::json& merge) {
    if (merge.is_array()) return {merge.at(0).get_ref<const std::string&>(), merge.at(1).get_ref<const std::string&>()};
    return sides_of_merge(merge.get_ref<const std::string&>());
  }

  /// The symbols are a linked list, and a heap holds the merges by rank and place, so the time is n log n. The right
  /// symbol of each merge becomes `no_token`.
  void merge(std::vector<Piece>& symbols) const {
    const auto count = static_cast<std::uint32_t>(symbols.size());
    std::vector<std::uint32_t> previous(count), next(count);
    std::priority_queue<std::uint64_t, std::vector<std::uint64_t>, std::greater<>> queue;
    const auto merge_at = [&](std::uint32_t left) -> const Merge* {
      if (left >= count || next[left] >= count) return nullptr;
      const auto found = merges_.find(key(symbols[left].id, symbols[next[left]].id));
      return found == merges_.end() ? nullptr : &found->second;
    };
    const auto offer = [&](std::uint32_t left) {
      if (const Merge* found = merge_at(left)) queue.push(std::uint64_t{found->rank} << 32 | left);
    };
    for (std::uint32_t i = 0; i < count; ++i) {
      previous[i] = i - 1;
      next[i] = i + 1;
      offer(i);
    }
    while (!queue.empty()) {
      const std::uint64_t top = queue.top();
      queue.pop();
      const auto left = static_cast<std::uint32_t>(top);
      const Merge* found = merge_at(left);
      if (found == nullptr || found->rank != top >> 32) continue;
      Piece& right = symbols[next[left]];
      symbols[left] = {found->id, {symbols[left].range.first, right.range.second}};
      right.id = no_token;
      next[left] = next[next[left]];
      if (next[left] < count) previous[next[left]] = left;
      offer(previous[left]);
      offer(left);
    }
  }

  std::string prefix_;
  std::string suffix_;
  bool fuses_unknown_;
  bool ignores_merges_;
  std::unordered_map<std::uint64_t, Merge> merges_;
};

}  // namespace

std::pair<std::string_view, std::string_view> sides_of_merge(std::string_view both) {
  const std::size_t space = both.find(' ');
  return {both.substr(0, space), space == std::string_view::npos ? "" : both.substr(space + 1)};
}

std::unique_ptr<Model> read_bpe(const nlohmann::json& part, BpeTables tables) {
  return std::make_unique<Bpe>(part, std::move(tables));
}

}  // namespace heed::pipeline
