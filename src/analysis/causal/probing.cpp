#include "analysis/causal/probing.hpp"

namespace heed::inspect {

Var<float, Batch, Vocab> logits_at(const LoadedModel& model, const Prompt& prompt, std::span<const int> positions,
                                   const Probes& probes) {
  std::vector<inference::RowPosition> wanted;
  for (const int position : positions) wanted.push_back({std::ssize(wanted), position});
  const States states = model.network().states(std::vector(positions.size(), prompt.input()), probes);
  return at<Seq>(model.network().logits(inference::states_at(states, wanted)), 0);
}

Var<float, Batch> metrics_of(const LoadedModel& model, const Var<float, Batch, Vocab>& logits,
                             std::span<const Output> outputs) {
  const Index classes = logits.size<Vocab>();
  const bool takes_mean = outputs.front().metric == Metric::logit;
  std::vector<float> weights(outputs.size() * classes);
  for (Index row = 0; row < std::ssize(outputs); ++row) {
    for (const auto& [ids, sign] : {std::pair{&outputs[row].answer, 1.0F}, {&outputs[row].versus, -1.0F}}) {
      for (const Token id : *ids)
        weights[row * classes + id] += takes_mean ? sign / static_cast<float>(ids->size()) : sign;
    }
  }
  const auto values = takes_mean                                          ? logits
                      : model.config.class_scores == ClassScores::sigmoid ? sigmoid(logits)
                                                                          : softmax<Vocab>(logits);
  return sum<Vocab>(values * Tensor<float, Batch, Vocab>::from(weights, Batch(outputs.size()), Vocab(classes)));
}

Var<float, Batch> measure(const LoadedModel& model, const Prompt& prompt, std::span<const Output> outputs,
                          const Probes& probes) {
  std::vector<int> positions(outputs.size());
  std::ranges::transform(outputs, positions.begin(), &Output::position);
  return metrics_of(model, logits_at(model, prompt, positions, probes), outputs);
}

Index first_difference(const Prompt& prompt, const Prompt& other) {
  if (prompt.tokens.size() != other.tokens.size()) {
    throw Error(fmt::format("the text has {} tokens and the one to patch from {}; they must have as many",
                            prompt.tokens.size(), other.tokens.size()));
  }
  return std::ranges::mismatch(prompt.tokens, other.tokens).in1 - prompt.tokens.begin();
}

void ResidualStream::record(const LoadedModel& model, Probes& probes) {
  for (const AttentionKind kind : model.kinds()) {
    if (kind == AttentionKind::cross) continue;
    // The first block is not skipped to, since an intervention on its input would apply twice.
    for (int layer = 0; layer < model.layers(kind); ++layer)
      probes.on_states({kind, layer, ProbePoint::residual_post}, [this, kind, layer](States& x) {
        entering_[{kind, layer + 1}] = x;
      });
  }
}

void ResidualStream::start_at(const LoadedModel& model, Place layer, Index copies, Probes& probes) const {
  const auto start = [&](Place block) {
    if (block.layer > 0) probes.starts[block] = concatenate<Batch>(std::vector(copies, entering_.at(block)));
  };
  start({inference::stack_of(layer.kind), layer.layer});
  if (model.translates() && layer.kind != AttentionKind::encoder)
    start({AttentionKind::encoder, model.layers(AttentionKind::encoder)});
}

}  // namespace heed::inspect
