#include <fmt/core.h>

#include "analysis/probing/explain.hpp"
#include "support/limits.hpp"

namespace heed::probing {

void patch_heads(const ProbedModel& model, const Prompt& prompt, const Prompt& other, const Output& output,
                 inspect::Explanation& explanation) {
  using Place = std::pair<AttentionKind, int>;
  if (prompt.source.ids.size() != other.source.ids.size()) {
    throw Error(fmt::format("the text has {} tokens and the one to patch from {}; they must have as many",
                            prompt.source.ids.size(), other.source.ids.size()));
  }
  // What enters each layer for the prompt, and what each head puts out for the other.
  std::map<Place, States> residuals;
  std::map<Place, HeadOutputs> patches;
  Passes own, theirs;
  for (const AttentionKind kind : model.kinds()) {
    for (int layer = 0; layer < model.layers(kind); ++layer) {
      theirs.attention(kind, layer).heads = [&, kind, layer](HeadOutputs& x) { patches[{kind, layer}] = x; };
      if (kind == AttentionKind::cross) continue;
      own.of(kind).probes[layer].residual_pre = [&, kind, layer](States& x) { residuals[{kind, layer}] = x; };
      own.of(kind).probes[layer].residual_post = [&, kind, layer](States& x) { residuals[{kind, layer + 1}] = x; };
    }
  }
  model.parallel_for(1, [&](std::size_t) {
    model.states(prompt, own);
    explanation.against = model.differences(model.states(other, theirs), {&output, 1}).value().at<Batch>(0).item();
  });

  // Each row of a batch has one head of a layer patched, and the pass starts at that layer.
  const Index length = std::max(prompt.length(AttentionKind::encoder), prompt.length(AttentionKind::decoder));
  const Index most_rows = std::max<Index>(1, limits::pass_tokens / length);
  std::vector<std::span<inspect::Explanation::Head>> batches;
  for (std::span rest(explanation.heads); !rest.empty(); rest = rest.subspan(batches.back().size()))
    batches.push_back(rest.first(std::min<Index>(most_rows, model.config().heads - rest.front().id.head)));
  model.parallel_for(batches.size(), [&](std::size_t number) {
    const std::span batch = batches[number];
    const HeadId first = batch.front().id;
    const Batch rows(batch.size());
    Passes passes;
    const auto start = [&](AttentionKind kind, int layer) {
      passes.of(kind).residual = concatenate<Batch>(std::vector(batch.size(), residuals.at({kind, layer})));
      passes.of(kind).first_layer = layer;
    };
    const AttentionKind stack = first.kind == AttentionKind::cross ? AttentionKind::decoder : first.kind;
    start(stack, first.layer);
    if (stack == AttentionKind::decoder && model.kinds().size() > 1)
      start(AttentionKind::encoder, model.layers(AttentionKind::encoder));
    passes.attention(first.kind, first.layer).heads = [&](HeadOutputs& x) {
      const auto patch = patches.at({first.kind, first.layer}).value().at<Batch>(0);
      const auto mixed = x.value().clone();
      for (Index row = 0; row < rows.size(); ++row)
        mixed.at<Batch, Heads>(row, first.head + row).assign(patch.at<Heads>(first.head + row));
      x = HeadOutputs::constant(mixed);
    };
    const std::vector<float> patched =
        model.differences(model.states(prompt, passes, rows.size()), std::vector(batch.size(), output))
            .value()
            .to_vector();
    for (std::size_t row = 0; row < batch.size(); ++row)
      batch[row].patched = patched[row] - explanation.logit_difference;
  });
}

}  // namespace heed::probing
