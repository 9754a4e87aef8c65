#include "inference/search/stepper.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace heed::inference {
namespace {

class Ensemble final : public Stepper {
 public:
  explicit Ensemble(std::vector<std::shared_ptr<Stepper>> members) : members_(std::move(members)) {}

  void start(TokenRows prompts) override {
    for (const auto& member : members_) member->start(prompts);
  }

  void advance(std::span<const int> parents, std::span<const Token> tokens) override {
    for (const auto& member : members_) member->advance(parents, tokens);
  }

  Index reused() const override { return members_.front()->reused(); }

  Scores logits(RowRange rows) override { return log_probabilities(rows); }

  Scores log_probabilities(RowRange rows) override {
    using Member = Axis<"member">;
    std::vector<Scores> each;
    each.reserve(members_.size());
    for (const auto& member : members_) each.push_back(member->log_probabilities(rows));
    return log_sum_exp<Member>(stack<Member>(each)) - std::log(static_cast<float>(each.size()));
  }

 private:
  std::vector<std::shared_ptr<Stepper>> members_;
};

}  // namespace

Ranked ranked(const Scores& scores, Index count) {
  const auto best = top_k<Vocab>(scores, count);
  return {cast<Token>(best.positions), best.values};
}

Tensor<Token, Batch, Seq> padded(TokenRows rows, Token padding, bool before) {
  std::size_t longest = 0;
  for (const std::span<const Token> row : rows) longest = std::max(longest, row.size());
  Tokens tokens(rows.size() * longest, padding);
  for (std::size_t i = 0; i < rows.size(); ++i)
    std::ranges::copy(rows[i], tokens.data() + i * longest + (before ? longest - rows[i].size() : 0));
  return Tensor<Token, Batch, Seq>::from(tokens, Batch(rows.size()), Seq(longest));
}

Scores Stepper::log_probabilities(RowRange rows) { return log_softmax<Vocab>(logits(rows)); }

Ranked Stepper::likeliest(RowRange rows, Index count) { return ranked(log_probabilities(rows), count); }

std::shared_ptr<Stepper> ensemble_of(std::vector<std::shared_ptr<Stepper>> members) {
  return members.size() == 1 ? members.front() : std::make_shared<Ensemble>(std::move(members));
}

}  // namespace heed::inference
