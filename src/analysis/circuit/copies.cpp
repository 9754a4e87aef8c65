#include "analysis/circuit/copies.hpp"

namespace heed::inspect {
namespace {

using Flat = Axis<"flat">;

auto flattened(const Tensor<const float, Batch, Seq, Heads, Feature>& x) {
  return rename<"(batch seq) -> flat">(rearrange<"batch seq heads feature -> (batch seq) heads feature">(x));
}

}  // namespace

Copies::Copies(const LoadedModel& model, std::span<const CircuitExample> examples, Index count)
    : model_(model), count_(count) {
  std::vector<std::span<const Token>> texts;
  std::vector<Index> shared;
  Index longest = 0, longest_target = 0;
  for (const CircuitExample& example : examples) {
    for (Index copy = 0; copy < count; ++copy) {
      const Input& row = rows_.emplace_back((copy == 0 ? example.corrupted : example.clean).input());
      const Index with_last =
          texts.empty() ? 0 : std::min(model::shared_prefix(texts.back(), row.tokens), shared.back());
      shared.push_back(copy == 0 ? std::min(with_last, example.shared) : example.shared);
      texts.push_back(row.tokens);
      longest = std::max(longest, std::ssize(row.tokens));
      longest_target = std::max(longest_target, std::ssize(row.target));
    }
  }
  if (model.config.family == Family::decoder) packed_.emplace(texts, model::Rows(), shared);

  Tokens first, second;
  for (Index copy = 0; copy < count; ++copy) {
    for (Index row = copy; const CircuitExample& example : examples) {
      for (Index at = example.shared; at < std::ssize(example.clean.tokens); ++at) {
        first.push_back(packed_ ? packed_->sequences.place(row, at) : static_cast<Token>(row * longest + at));
        if (packed_) second.push_back(packed_->sequences.whole().place(row, at));
      }
      for (Index at = 0; at < std::ssize(example.clean.target); ++at)
        second.push_back(static_cast<Token>(row * longest_target + at));
      row += count;
    }
  }
  first_ = Places::from(first, Copy(count), Spot(std::ssize(first) / count));
  second_ = Places::from(second, Copy(count), Spot(std::ssize(second) / count));
  for (Index row = 0; row < std::ssize(rows_); ++row) {
    const int position = examples[row / count].answer.position();
    predicted_.push_back(packed_ ? inference::RowPosition{0, packed_->sequences.place(row, position)}
                                 : inference::RowPosition{row, position});
  }
}

const Copies::Places& Copies::places_at(const ProbeSite& site) const {
  return (packed_ ? site.has_heads() : inference::side_of(site) == AttentionKind::decoder) ? second_ : first_;
}

CopyValues Copies::read(const ProbeSite& site, const Tensor<const float, Batch, Seq, Heads, Feature>& x) const {
  return select<Flat>(flattened(x), places_at(site));
}

void Copies::write(const ProbeSite& site, Activations& x,
                   const Tensor<const float, Copy, Spot, Heads, Feature>& values) const {
  const auto places = slice<Copy>(places_at(site), 1, count_);
  const auto all = flattened(x.value());
  const auto changed = scatter_add<Flat>(all, places, values - select<Flat>(all, places));
  x = Activations::constant(
      rearrange<"flat=(batch seq) heads feature -> batch seq heads feature">(changed, x.axis<Batch>()));
}

Var<float, Batch, Vocab> Copies::logits(const Probes& probes) const {
  const inference::Network& network = model_.network();
  const States states = packed_ ? network.states(*packed_, probes) : network.states(rows_, probes);
  return at<Seq>(network.logits(inference::states_at(states, predicted_)), 0);
}

}  // namespace heed::inspect
