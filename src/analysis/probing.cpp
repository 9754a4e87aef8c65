#include "analysis/probing.hpp"

namespace heed::inspect {

Var<float, Batch> logit_differences(const LoadedModel& model, const Prompt& prompt, std::span<const Output> outputs,
                                    const Probes& probes) {
  std::vector<inference::RowPosition> wanted;
  for (const Output& output : outputs) wanted.push_back({std::ssize(wanted), output.position});
  const States states = model.network().states(std::vector(outputs.size(), prompt.input()), probes);
  const auto logits = at<Seq>(model.network().logits(inference::states_at(states, wanted)), 0);
  const Index classes = logits.size<Vocab>();
  std::vector<float> signs(outputs.size() * classes);
  for (Index row = 0; row < std::ssize(outputs); ++row) {
    signs[row * classes + outputs[row].answer] += 1;
    if (outputs[row].versus) signs[row * classes + *outputs[row].versus] -= 1;
  }
  return sum<Vocab>(logits * Tensor<float, Batch, Vocab>::from(signs, Batch(outputs.size()), Vocab(classes)));
}

void ResidualStream::record(const LoadedModel& model, Probes& probes) {
  for (const AttentionKind kind : model.kinds()) {
    if (kind == AttentionKind::cross) continue;
    probes.states[{{kind, 0}, Point::residual_pre}] = [this, kind](States& x) { entering_[{kind, 0}] = x; };
    for (int layer = 0; layer < model.layers(kind); ++layer)
      probes.states[{{kind, layer}, Point::residual_post}] = [this, kind, layer](States& x) {
        entering_[{kind, layer + 1}] = x;
      };
  }
}

void ResidualStream::start_at(const LoadedModel& model, Place layer, Index copies, Probes& probes) const {
  const auto start = [&](Place block) {
    probes.starts[block] = concatenate<Batch>(std::vector(copies, entering_.at(block)));
  };
  start({inference::stack_of(layer.kind), layer.layer});
  if (model.translates() && layer.kind != AttentionKind::encoder)
    start({AttentionKind::encoder, model.layers(AttentionKind::encoder)});
}

}  // namespace heed::inspect
