// Several models searched as one.
#include <heed/tensor.hpp>

#include "inference/search/stepper.hpp"

namespace heed {
namespace {

class Ensemble final : public Stepper {
 public:
  Ensemble(std::vector<std::unique_ptr<Stepper>> members, int vocabulary)
      : members_(std::move(members)), vocabulary_(vocabulary) {}

  void start(std::span<const int> sentences) override {
    for (const auto& member : members_) member->start(sentences);
  }

  void advance(std::span<const int> parents, std::span<const Token> tokens) override {
    for (const auto& member : members_) member->advance(parents, tokens);
  }

  void best(int count, std::span<Candidate> out) override {
    std::vector<float> all(out.size() / count * vocabulary_);
    distribution(all);
    copy_best(all, vocabulary_, count, out);
  }

  void distribution(std::span<float> out) override {
    each_.resize(members_.size() * out.size());
    for (std::size_t i = 0; i < members_.size(); ++i)
      members_[i]->distribution(std::span(each_).subspan(i * out.size(), out.size()));
    average_probabilities(each_, out);
  }

 private:
  std::vector<std::unique_ptr<Stepper>> members_;
  int vocabulary_;
  std::vector<float> each_;
};

}  // namespace

void average_probabilities(std::span<const float> members, std::span<float> out) {
  using Member = Axis<"member">;
  using Value = Axis<"value">;
  const std::size_t count = members.size() / out.size();
  const auto each = Tensor<const float, Member, Value>::borrow(members, Member(count), Value(out.size()));
  Tensor<float, Value>::borrow(out, Value(out.size()))
      .assign(log_sum_exp<Member>(each) - std::log(static_cast<float>(count)));
}

std::unique_ptr<Stepper> ensemble_of(std::vector<std::unique_ptr<Stepper>> members, int vocabulary) {
  if (members.size() == 1) return std::move(members.front());
  return std::make_unique<Ensemble>(std::move(members), vocabulary);
}

}  // namespace heed
