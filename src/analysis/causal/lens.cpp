#include "analysis/causal/probing.hpp"

namespace heed::inspect {

std::vector<Predictions> lens(const ConditionedModel& model, const Prompt& prompt, int top) {
  const AttentionKind stack = model->last_stack();
  const int layers = model->layers(stack);
  std::vector<Predictions> results(layers, inference::blank_predictions(*model, prompt));
  std::vector<inference::RowPosition> wanted;
  for (const Prediction& prediction : results.front().predictions) wanted.push_back({0, prediction.position});
  if (wanted.empty()) throw Error("the text has no token to classify");

  const Input input = prompt.input();
  model->run([&] {
    std::vector<States> residuals;
    Probes whole{model.conditions()};
    for (int layer = 0; layer < layers; ++layer) {
      whole.on_states({stack, layer, ProbePoint::residual_post},
                      [&](States& x) { residuals.push_back(inference::states_at(x, wanted)); });
    }
    model->network().states({&input, 1}, whole);
    const Probes rest{.starts = {{{stack, layers}, concatenate<Batch>(residuals)}}};
    auto best = model->network().likeliest(model->network().states({&input, 1}, rest), top);
    for (auto next = best.begin(); Predictions & result : results) {
      for (Prediction& prediction : result.predictions) prediction.top = std::move(*next++);
      inference::name_tokens(*model, result);
    }
  });
  return results;
}

}  // namespace heed::inspect
