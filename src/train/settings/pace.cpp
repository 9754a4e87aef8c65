#include "train/settings/pace.hpp"

#include <chrono>

#include <heed/train.hpp>

#include "device/devices.hpp"
#include "model/one_stack.hpp"
#include "model/summary.hpp"

namespace heed {
namespace {

constexpr Index timed_context = 64;

ModelConfig timed_decoder(int width) {
  ModelConfig config;
  config.family = Family::decoder;
  config.layers = 2;
  config.width = width;
  config.feed_forward = 3 * width;
  config.heads = width / 32;
  config.vocabulary = 256;
  return config;
}

/// The quickest of a few passes, in each of which every replica takes so many rows.
double seconds_a_pass(DataParallel<models::Decoder<>>& replicas, Index rows) {
  using Clock = std::chrono::steady_clock;
  const Tensor<Token, axes::Batch, axes::Seq> tokens{axes::Batch(rows), axes::Seq(timed_context)};
  std::chrono::duration<double> least = std::chrono::hours(1);
  for (int pass = 0; pass < 5; ++pass) {
    const auto start = Clock::now();
    replicas.backward(replicas.workers(), [&](const models::Decoder<>& model, Index) {
      return model.output().backward_loss(on_device, model(tokens), tokens);
    });
    least = std::min<decltype(least)>(least, Clock::now() - start);
  }
  return least.count();
}

}  // namespace

Pace measure_pace(const Runtime& runtime, MatmulPrecision precision, int workers) {
  // A run also spends time on the optimizer, dropout, validation and saving. This is fitted on a CPU.
  constexpr double share_of_passes = 0.8;
  // A pass that takes this long is bound by arithmetic, so a larger one would have the same pace.
  constexpr double long_enough = 0.015;
  const detail::Device& device = find_device(runtime.device(), precision);
  const detail::DeviceScope rounding(&device);
  const Index most_rows = std::min<Index>(device.pass_tokens, 4096) / timed_context;
  Pace pace{workers};
  double seconds = 0;
  Index rows = 1;
  for (int width = 64; width <= 1024 && seconds < long_enough; width *= 2) {
    const ModelConfig config = timed_decoder(width);
    nn::Parameters<float> parameters;
    DataParallel replicas(runtime, parameters,
                          [&](const nn::Scope<float>& scope) { return models::Decoder<>(scope, config); });
    seconds = seconds_a_pass(replicas, rows);
    while (seconds < long_enough && rows < most_rows) {
      rows = std::min(4 * rows, most_rows);
      seconds = seconds_a_pass(replicas, rows);
    }
    const auto tokens = static_cast<double>(workers * rows * timed_context);
    pace.multiply_adds[width] =
        share_of_passes * tokens * summarize(config).multiply_adds_a_token(timed_context) / seconds;
  }
  return pace;
}

}  // namespace heed
