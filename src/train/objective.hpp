// The half of a task that every rank has: the model and its loss.
#pragma once

#include <cmath>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include <heed/backend/index.hpp>
#include <heed/nn/options.hpp>
#include <heed/precision.hpp>
#include <heed/runtime.hpp>
#include <heed/train/process_group.hpp>

#include "model/config.hpp"
#include "support/token.hpp"

namespace heed {

namespace nn {
template <class T>
class Parameters;
template <class T>
class Scope;
}  // namespace nn

class FrozenWeights;

/// One update's data, in arrays that can be sent to other ranks. Each example has the same number of sequences.
struct Examples {
  std::vector<std::uint64_t> ids;  ///< dropout is keyed on them, so it does not matter which worker takes an example
  std::vector<std::uint32_t> lengths;
  Tokens tokens;

  /// Those of all examples in turn.
  std::vector<std::span<const Token>> sequences() const;
};

struct LearnerSettings {
  std::uint64_t seed = 1;
  float dropout = 0.1F;
  float label_smoothing = 0.1F;
  float token_dropout = 0;  ///< the share of a decoder's input that is blanked; the source gets half of it
  float r_drop = 0;         ///< the weight of R-Drop's term; with 0, each example takes one pass
  float beta1 = 0.9F;
  float beta2 = 0.98F;
  float weight_decay = 0;  ///< matrices decay, while gains and biases do not
  float clip_norm = 1;     ///< 0 for no clipping
  bool muon = false;
  MatmulPrecision precision = MatmulPrecision::float32;
  std::optional<nn::LoraOptions> lora{};
  Precision base_precision = Precision::float32;  ///< of the weights that LoRA leaves frozen
  float classifier_rate = 1;                      ///< multiplies the learning rate of an encoder's last layer
  Pooling pooling = Pooling::mean;
  /// A language model's windows hold whole documents and padding, so the documents are packed anew.
  bool repacks_documents = false;
  bool recomputes = false;  ///< each block runs again in the backward pass, to save memory
};

struct UpdateResult {
  std::int64_t step = 0;
  double learning_rate = 0;
  std::int64_t target_tokens = 0;
  double loss = 0;  ///< label-smoothed, summed over the target tokens
  double gradient_norm = 0;

  /// If not, the update has left the weights as they were.
  bool is_finite() const { return std::isfinite(loss) && std::isfinite(gradient_norm); }
};

/// A loss that lies on the device; learner.hpp defines it.
struct SummedLoss;

class Objective {
 public:
  virtual ~Objective() = default;
  /// Adds the gradient of the mean loss per target token to the parameters', and gives the loss and the tokens.
  virtual SummedLoss backward(const Examples& examples, std::int64_t step) = 0;
};

/// What an objective is made from. All of it outlives the objective's constructor, and the runtime the objective.
struct ObjectiveContext {
  const ModelConfig& config;
  const LearnerSettings& settings;
  const Runtime& runtime;
  nn::Parameters<float>& parameters;  ///< where it builds what is trained
  const ProcessGroup* group = nullptr;
  FrozenWeights* frozen = nullptr;  ///< with LoRA

  /// The scope for the blocks: `trained` itself, or with LoRA the frozen weights with adapters in `trained`.
  nn::Scope<float> blocks(const nn::Scope<float>& trained) const;
  /// How many tokens should go through the model together.
  Index pass_tokens() const;
};

using MakeObjective = std::unique_ptr<Objective> (*)(const ObjectiveContext&);

/// Cuts examples into micro-batches of about equal `tokens`: as many for each worker, and of at most about `most`
/// tokens. Gives where each starts, and then the end.
std::vector<Index> even_cuts(std::span<const Index> tokens, Index most, int workers);

/// The seed of an example's dropout.
std::uint64_t dropout_seed(const LearnerSettings& settings, std::int64_t step, std::uint64_t id);

/// Makes each block start as the identity, which allows a higher rate.
void zero_output_maps(nn::Parameters<float>& parameters);

}  // namespace heed
