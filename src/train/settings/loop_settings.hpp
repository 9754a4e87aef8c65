// The resolved settings that the training loop needs, whatever the task, and the defaults that all tasks share.
#pragma once

#include <cstdint>
#include <optional>

#include <heed/nn/options.hpp>
#include <heed/optim/schedule.hpp>
#include <heed/precision.hpp>
#include <heed/runtime.hpp>

#include "train/settings/choices.hpp"
#include "train/settings/pace.hpp"

namespace heed {

enum class OptimizerKind { adamw, muon };
/// The score that chooses the model to keep.
enum class Keep { bleu, exact, loss, last, score };

struct RunLength {
  enum class Unit { steps, epochs, minutes };

  Unit unit = Unit::steps;
  double amount = 1;

  /// The amount if it is in that unit, and otherwise 0.
  double in(Unit wanted) const { return unit == wanted ? amount : 0; }
  std::int64_t steps() const { return static_cast<std::int64_t>(in(Unit::steps)); }
  std::int64_t epochs() const { return static_cast<std::int64_t>(in(Unit::epochs)); }
  double minutes() const { return in(Unit::minutes); }
};

/// Each member has the meaning of the flag of that name. A task's settings derive from these.
struct LoopSettings {
  RunLength length;
  std::int64_t patience = 0;

  OptimizerKind optimizer = OptimizerKind::adamw;
  std::int64_t batch_tokens = 0;
  double learning_rate = 0;
  std::int64_t warmup = 0;
  optim::Decay schedule = optim::Decay::linear;
  double dropout = 0, label_smoothing = 0;
  double weight_decay = 0, clip_norm = 0, beta1 = 0, beta2 = 0;
  std::int64_t average = 0;
  MatmulPrecision precision = MatmulPrecision::float32;
  std::int64_t seed = 0;
  std::optional<nn::LoraOptions> lora{};
  Precision base_precision = Precision::float32;

  Keep keep = Keep::loss;
  std::int64_t valid_every = 0, save_every = 0, snapshot_every = 0, log_every = 0, samples = 0;

  bool uses_muon() const { return optimizer == OptimizerKind::muon; }
};

/// `--steps`, `--epochs` or `--minutes`. Throws UsageError if there is more than one.
std::optional<RunLength> chosen_length(const Choices& choices);

/// `auto` is `fastest`, and no choice is float32.
MatmulPrecision chosen_precision(const Choices& choices);
std::string precision_name(MatmulPrecision precision);

/// How many tokens a budget of time will train on, if each takes so many multiply-adds in the forward pass of a model
/// of this width. It is an estimate, which the decay does not rely on.
double tokens_in_time(const LoopSettings& loop, const Pace& pace, int width, double multiply_adds);
/// The peak rate of adapters.
double lora_rate(int width);

/// Rounds to two significant digits, so that saved settings read well.
double two_digits(double value);

/// Resolves the members whose defaults depend on neither the task nor the data.
void resolve_basics(LoopSettings& loop, Resolver& resolve);
/// Resolves how often to validate, save and log, for a run of `steps` updates of `batch` tokens.
void resolve_intervals(LoopSettings& loop, Resolver& resolve, double validation_tokens, double batch, double steps);

}  // namespace heed
