// The unigram language model: the cut with the highest sum of scores, by Viterbi's algorithm.
#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "tokenize/pipeline/model.hpp"
#include "tokenize/pipeline/prefix_index.hpp"

namespace heed::pipeline {
namespace {

class Unigram final : public Model {
 public:
  explicit Unigram(const nlohmann::json& part) : Model(part) {
    constexpr double unknown_penalty = 10;
    if (!part.at("vocab").is_array()) throw Error("a Unigram vocabulary must list tokens and their scores");
    std::vector<PrefixIndex::Entry> entries;
    for (const nlohmann::json& entry : part["vocab"]) {
      entries.emplace_back(spellings()[scores_.size()], scores_.size());
      scores_.push_back(entry.at(1));
    }
    index_ = PrefixIndex(std::move(entries));
    unknown_score_ = *std::ranges::min_element(scores_) - unknown_penalty;
  }

  void hide(const Tokens& tokens) override {
    for (const Token token : tokens)
      if (token < std::ssize(scores_)) scores_[token] = hidden;
  }

  std::string_view type() const override { return "Unigram"; }

  void tokenize(std::string_view word, std::vector<Piece>& pieces) const override {
    const std::vector<Piece> reversed = best_cut(word);
    for (auto piece = reversed.rbegin(); piece != reversed.rend(); ++piece)
      if (piece->id != unknown() || !append_bytes(word, piece->range, pieces)) pieces.push_back(*piece);
  }

 private:
  static constexpr double hidden = -HUGE_VAL;

  /// From the end. Unknown characters in a row are one piece.
  std::vector<Piece> best_cut(std::string_view word) const {
    struct Best {
      double score = 0;
      std::uint32_t length = 0;  ///< of the last piece, or 0 if no cut ends here yet
      Token id = no_token;
    };
    std::vector<Best> best(word.size() + 1);
    for (std::string_view rest = word; !rest.empty();) {
      const std::size_t begin = word.size() - rest.size();
      const auto offer = [&](std::size_t length, Token id, double score) {
        score += best[begin].score;
        if (Best& end = best[begin + length]; end.length == 0 || score > end.score)
          end = {score, static_cast<std::uint32_t>(length), id};
      };
      const std::size_t character = take_character(rest).bytes.size();
      bool is_known = false;
      index_.each_prefix(word.substr(begin), [&](std::size_t length, Token id) {
        if (scores_[id] == hidden) return;
        offer(length, id, scores_[id]);
        is_known |= length == character;
      });
      if (!is_known) offer(character, unknown(), unknown_score_);
    }

    std::vector<Piece> cut;
    for (std::size_t end = word.size(); end > 0; end -= best[end].length) {
      const Piece piece{best[end].id, {end - best[end].length, end}};
      if (piece.id == unknown() && !cut.empty() && cut.back().id == unknown())
        cut.back().range.first = piece.range.first;
      else
        cut.push_back(piece);
    }
    return cut;
  }

  std::vector<double> scores_;
  double unknown_score_ = 0;
  PrefixIndex index_;
};

}  // namespace

std::unique_ptr<Model> read_unigram(const nlohmann::json& part) { return std::make_unique<Unigram>(part); }

}  // namespace heed::pipeline
