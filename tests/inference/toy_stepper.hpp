// A Stepper over any function from a sentence and a history to next-token logits.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>
#include <vector>

#include "inference/search/stepper.hpp"

namespace heed::test {

using ToyModel = std::function<std::vector<float>(int sentence, const Tokens& history)>;

inline std::vector<float> log_probabilities_of(std::vector<float> logits) {
  double total = 0;
  for (const float logit : logits) total += std::exp(logit);
  for (float& logit : logits) logit -= static_cast<float>(std::log(total));
  return logits;
}

/// Unrelated logits for every history.
inline ToyModel random_model(int vocabulary, unsigned seed) {
  return [=](int sentence, const Tokens& history) {
    std::uint64_t key = seed * 1000 + sentence + 1;
    for (const Token token : history) key = key * 1'000'003 + token + 1;
    std::mt19937_64 random(key);
    std::vector<float> logits(vocabulary);
    for (float& logit : logits) logit = static_cast<float>(random() % 100'000) / 20'000;
    return logits;
  };
}

/// A prompt is one token, the number of its sentence.
class ToyStepper : public inference::Stepper {
 public:
  explicit ToyStepper(ToyModel model) : model_(std::move(model)) {}

  void start(inference::TokenRows prompts) override {
    for (const std::span<const Token> prompt : prompts) rows_.push_back({prompt.front(), {}});
    rows_by_step.push_back(rows_.size());
  }

  void advance(std::span<const int> parents, std::span<const Token> tokens) override {
    std::vector<Row> rows;
    for (std::size_t i = 0; i < parents.size(); ++i)
      rows.emplace_back(rows_.at(parents[i])).history.push_back(tokens[i]);
    rows_ = rows;
    rows_by_step.push_back(rows_.size());
  }

  inference::Scores logits(inference::RowRange rows) override {
    std::vector<float> all;
    for (Index i = rows.first; i < rows.last; ++i)
      std::ranges::copy(model_(rows_.at(i).sentence, rows_.at(i).history), std::back_inserter(all));
    const Index count = rows.last - rows.first;
    return inference::Scores::from(all, axes::Batch(count), axes::Vocab(std::ssize(all) / count));
  }

  inference::Ranked likeliest(inference::RowRange rows, Index count) override {
    most_asked = std::max(most_asked, count);
    return Stepper::likeliest(rows, count);
  }

  std::vector<std::size_t> rows_by_step;
  Index most_asked = 0;

 private:
  struct Row {
    int sentence;
    Tokens history;
  };
  ToyModel model_;
  std::vector<Row> rows_;
};

}  // namespace heed::test
