#include "train/settings/loop_settings.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <heed/error.hpp>

namespace heed {
namespace {

/// In the order of `MatmulPrecision`.
constexpr std::array<std::string_view, 4> precision_names{"float32", "bfloat16", "int16", "auto"};

}  // namespace

std::optional<RunLength> chosen_length(const Choices& choices) {
  std::vector<RunLength> lengths;
  if (const auto steps = choices.get<int>("steps")) lengths.push_back({RunLength::Unit::steps, 1.0 * *steps});
  if (const auto epochs = choices.get<int>("epochs")) lengths.push_back({RunLength::Unit::epochs, 1.0 * *epochs});
  if (const auto minutes = choices.get<double>("minutes")) lengths.push_back({RunLength::Unit::minutes, *minutes});
  if (lengths.size() > 1) throw UsageError("give just one of --steps, --epochs and --minutes");
  return lengths.empty() ? std::nullopt : std::optional(lengths.front());
}

MatmulPrecision chosen_precision(const Choices& choices) {
  const std::string name = choices.get<std::string>("precision").value_or("float32");
  return static_cast<MatmulPrecision>(std::ranges::find(precision_names, name) - precision_names.begin());
}

std::string precision_name(MatmulPrecision precision) {
  return std::string(precision_names.at(static_cast<std::size_t>(precision)));
}

double tokens_in_time(const LoopSettings& loop, const Pace& pace, int width, double multiply_adds) {
  // Without the weights' gradients, a pass has two products of three.
  return loop.length.minutes() * 60 * (loop.lora ? 1.4 : 1) * pace.at(width) / multiply_adds;
}

double lora_rate(int width) { return two_digits(1.2e-3 * std::sqrt(576.0 / width)); }

double two_digits(double value) {
  if (value <= 0) return 0;
  const double shift = 1 - std::floor(std::log10(value));
  const double scale = std::pow(10, std::abs(shift));
  return shift > 0 ? std::round(value * scale) / scale : std::round(value / scale) * scale;
}

void resolve_basics(LoopSettings& loop, Resolver& resolve) {
  loop.precision = chosen_precision(resolve.given);
  resolve(loop.seed, "seed", 1);
  resolve(loop.schedule, "schedule", optim::Decay::linear);
  resolve(loop.clip_norm, "clip-norm", 1);
  resolve(loop.beta1, "beta1", 0.9);
  resolve(loop.beta2, "beta2", 0.98);
  resolve(loop.patience, "patience", 0);
  if (const auto rank = resolve.given.get<int>("lora")) {
    resolve(loop.lora.emplace(nn::LoraOptions{*rank}).alpha, "lora-alpha", 2 * *rank);
    resolve(loop.base_precision, "base-precision", Precision::float32);
  }
}

// Validating a token costs about as much as training on one, and a checkpoint as much as some thousands.
void resolve_intervals(LoopSettings& loop, Resolver& resolve, double validation_tokens, double batch, double steps) {
  const double affordable = std::max(30 * validation_tokens, 100'000.0) / batch;
  resolve(loop.valid_every, "valid-every", two_digits(std::max({affordable, std::min(steps / 40, 2000.0), 10.0})));
  const auto between = static_cast<double>(loop.valid_every);
  const double cheap = std::max(400'000 / batch, 10.0);
  resolve(loop.save_every, "save-every",
          between > 4 * cheap ? two_digits(cheap) : between * std::ceil(cheap / between / 2));
  resolve(loop.snapshot_every, "snapshot-every", 0);
  resolve(loop.log_every, "log-every", steps <= 200 ? 1 : steps <= 20'000 ? 10 : 100);
}

}  // namespace heed
