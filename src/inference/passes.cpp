#include "inference/passes.hpp"

#include <algorithm>
#include <cmath>

#include "inference/batches.hpp"
#include "inference/network.hpp"
#include "model/packed_rows.hpp"
#include "support/limits.hpp"

namespace heed::inference {
namespace {

/// log(exp(a) + exp(b))
float log_sum(float a, float b) { return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b))); }

}  // namespace

std::vector<std::vector<std::size_t>> batches_of(std::span<const Input> inputs, std::size_t tokens) {
  std::vector<std::size_t> lengths(inputs.size());
  std::ranges::transform(inputs, lengths.begin(), &Input::longest_side);
  return form_batches(lengths, {tokens, tokens});
}

std::vector<std::vector<std::size_t>> runs_of(std::span<const Input> inputs, std::size_t tokens, bool share_prefixes) {
  std::vector<std::vector<std::size_t>> runs;
  for (std::size_t i = 0, held = 0; i < inputs.size(); ++i) {
    const std::span<const Token> own = inputs[i].tokens;
    const std::size_t shared = i > 0 && share_prefixes ? heed::model::shared_prefix(inputs[i - 1].tokens, own) : 0;
    held += own.size() - shared;
    // A row that is mostly the one before stays with it, since a new run would compute all of it.
    if (i == 0 || held > (2 * shared > own.size() ? 4 * tokens + shared : tokens)) {
      runs.emplace_back();
      held = own.size();
    }
    runs.back().push_back(i);
  }
  return runs;
}

std::vector<Input> picked(std::span<const Input> inputs, std::span<const std::size_t> batch) {
  std::vector<Input> rows(batch.size());
  std::ranges::transform(batch, rows.begin(), [&](std::size_t i) { return inputs[i]; });
  return rows;
}

std::vector<std::vector<float>> score(const ConditionedModel& model, std::span<const Input> inputs,
                                      const OnProgress& on_progress) {
  const auto batches =
      model->translates() ? batches_of(inputs, limits::pass_tokens) : runs_of(inputs, limits::pass_tokens, true);
  const float share = -std::log(static_cast<float>(model->networks.size()));
  std::vector<std::vector<float>> scores(inputs.size());
  const auto score_batch = [&](std::size_t number) {
    for (const auto& network : model->networks) {
      auto rows = network->score(picked(inputs, batches[number]), {model.conditions()});
      for (std::size_t row = 0; row < rows.size(); ++row) {
        std::vector<float>& mean = scores[batches[number][row]];
        for (std::size_t i = 0; i < rows[row].size(); ++i)
          rows[row][i] = mean.empty() ? rows[row][i] + share : log_sum(mean[i], rows[row][i] + share);
        mean = std::move(rows[row]);
      }
    }
  };
  model->parallel_for(batches.size(), score_batch, on_progress);
  return scores;
}

void record_attention(const ConditionedModel& model, const Input& input, const AttendOptions& options,
                      AttentionMaps& maps) {
  Probes probes{.conditions = model.conditions(), .norms = options.norms};
  for (const AttentionKind kind : model->kinds()) {
    auto& layers = kind == AttentionKind::encoder   ? maps.encoder
                   : kind == AttentionKind::decoder ? maps.decoder
                                                    : maps.cross;
    layers.resize(model->layers(kind));
    for (int layer = 0; layer < std::ssize(layers); ++layer) {
      if (!options.layers || options.layers(kind, layer)) probes.maps[{kind, layer}] = &layers[layer];
    }
  }
  model->run([&] { model->network().states({&input, 1}, probes); });
}

void predict(const ConditionedModel& model, std::span<const Input> inputs, int top,
             std::span<Predictions> predictions) {
  const auto batches = batches_of(inputs, limits::pass_tokens);
  model->parallel_for(batches.size(), [&](std::size_t number) {
    std::vector<RowPosition> wanted;
    for (Index row = 0; row < std::ssize(batches[number]); ++row) {
      for (const Prediction& prediction : predictions[batches[number][row]].predictions)
        wanted.push_back({row, prediction.position});
    }
    if (wanted.empty()) return;
    const States states = model->network().states(picked(inputs, batches[number]), {model.conditions()});
    auto best = model->network().likeliest(states_at(states, wanted), top);
    auto next = best.begin();
    for (const std::size_t i : batches[number]) {
      for (Prediction& prediction : predictions[i].predictions) prediction.top = std::move(*next++);
    }
  });
}

}  // namespace heed::inference
