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

inline std::vector<float> log_softmax(std::vector<float> logits) {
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

class ToyStepper : public Stepper {
 public:
  explicit ToyStepper(ToyModel model) : model_(std::move(model)) {}

  void start(std::span<const int> sentences) override {
    for (const int sentence : sentences) rows_.push_back({sentence, {}});
    rows_by_step.push_back(rows_.size());
  }

  void advance(std::span<const int> parents, std::span<const Token> tokens) override {
    std::vector<Row> rows;
    for (std::size_t i = 0; i < parents.size(); ++i)
      rows.emplace_back(rows_.at(parents[i])).history.push_back(tokens[i]);
    rows_ = rows;
    rows_by_step.push_back(rows_.size());
  }

  void best(int count, std::span<Candidate> out) override {
    for (const Row& row : rows_) {
      std::vector<Candidate> all;
      for (const float value : log_softmax(model_(row.sentence, row.history)))
        all.push_back({static_cast<Token>(all.size()), value});
      std::stable_sort(all.begin(), all.end(),
                       [](Candidate a, Candidate b) { return a.log_probability > b.log_probability; });
      for (int i = 0; i < count; ++i) out[i] = all.at(i);
      out = out.subspan(count);
    }
  }

  void distribution(std::span<float> out) override {
    auto next = out.begin();
    for (const Row& row : rows_) {
      for (const float value : log_softmax(model_(row.sentence, row.history))) *next++ = value;
    }
  }

  std::vector<std::size_t> rows_by_step;

 private:
  struct Row {
    int sentence;
    Tokens history;
  };
  ToyModel model_;
  std::vector<Row> rows_;
};

}  // namespace heed::test
