#include "analysis/probing/explain.hpp"

namespace heed::probing {

std::vector<Predictions> lens(const ProbedModel& model, const Prompt& prompt, int top) {
  Predictions blank{{}, prompt.source.ids, {}};
  for (const AttendedToken& token : prompt.described.source) blank.tokens.push_back(token.text);
  const int layers = model.layers(model.last_stack());
  std::vector<Predictions> results(layers, blank);
  const auto positions = Tensor<int, Seq>::from(prompt.positions, Seq(prompt.positions.size()));
  model.parallel_for(1, [&](std::size_t) {
    std::vector<States> residuals;
    Passes whole, rest;
    for (int layer = 0; layer < layers; ++layer) {
      whole.of(model.last_stack()).probes[layer].residual_post = [&](States& x) {
        residuals.push_back(select<Query>(rename<Seq, Query>(x), positions));
      };
    }
    model.states(prompt, whole);
    rest.of(model.last_stack()) = {.residual = concatenate<Batch>(residuals), .first_layer = layers};
    const auto logits = model.logits(model.states(prompt, rest)).value();
    for (int layer = 0; layer < layers; ++layer) {
      for (Index i = 0; const int position : prompt.positions) {
        results[layer].predictions.push_back(
            {position,
             detail::likeliest(logits.at<Batch, Seq>(layer, i++), top, [&](Token id) { return model.text_of(id); })});
      }
    }
  });
  return results;
}

}  // namespace heed::probing
