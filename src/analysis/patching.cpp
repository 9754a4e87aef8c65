#include <fmt/core.h>

#include "analysis/probing.hpp"
#include "support/limits.hpp"

namespace heed::inspect {

void patch_heads(const ConditionedModel& model, const Prompt& prompt, const Prompt& other, const Output& output,
                 Explanation& explanation) {
  if (prompt.tokens.size() != other.tokens.size()) {
    throw Error(fmt::format("the text has {} tokens and the one to patch from {}; they must have as many",
                            prompt.tokens.size(), other.tokens.size()));
  }
  ResidualStream residuals;
  std::map<Place, HeadOutputs> patches;
  Probes own{model.ablated()}, theirs{model.ablated()};
  residuals.record(*model, own);
  for (const AttentionKind kind : model->kinds()) {
    for (int layer = 0; layer < model->layers(kind); ++layer)
      theirs.heads[{kind, layer}] = [&, kind, layer](HeadOutputs& x) { patches[{kind, layer}] = x; };
  }
  model->run([&] {
    model->network().states(std::array{prompt.input()}, own);
    explanation.against = logit_differences(*model, other, {&output, 1}, theirs).value().to_vector().front();
  });

  // Each row of a batch has one head of a layer patched, and the pass starts at that layer.
  const int heads = model->config.heads;
  const Index most_rows = std::max<Index>(1, limits::pass_tokens / prompt.input().longest_side());
  std::vector<std::span<Explanation::Head>> batches;
  for (std::span rest(explanation.heads); !rest.empty(); rest = rest.subspan(batches.back().size()))
    batches.push_back(rest.first(std::min<Index>(most_rows, heads - rest.front().id.head)));
  model->parallel_for(batches.size(), [&](std::size_t number) {
    const std::span batch = batches[number];
    const Place layer{batch.front().id.kind, batch.front().id.layer};
    std::vector<float> is_patched(batch.size() * heads);
    for (std::size_t row = 0; row < batch.size(); ++row) is_patched[row * heads + batch[row].id.head] = 1;
    const auto mask = Tensor<float, Batch, Heads>::from(is_patched, Batch(batch.size()), Heads(heads)) > 0.0F;
    Probes probes{model.ablated()};
    residuals.start_at(*model, layer, std::ssize(batch), probes);
    probes.heads[layer] = [&](HeadOutputs& x) {
      x = HeadOutputs::constant(where(mask, patches.at(layer).value().at<Batch>(0), x.value()));
    };
    const std::vector<float> patched =
        logit_differences(*model, prompt, std::vector(batch.size(), output), probes).value().to_vector();
    for (std::size_t row = 0; row < batch.size(); ++row)
      batch[row].patched = patched[row] - explanation.logit_difference;
  });
}

}  // namespace heed::inspect
