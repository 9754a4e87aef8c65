// The half of a task that every rank has: the model and its loss.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include <heed/backend/index.hpp>
#include <heed/runtime.hpp>
#include <heed/train/process_group.hpp>

#include "model/config.hpp"
#include "support/token.hpp"

namespace heed {

namespace nn {
template <class T>
class Parameters;
}

/// One update's data, in arrays that can be sent to other ranks. Each example has the same number of sequences.
struct Examples {
  std::vector<std::uint64_t> ids;  ///< dropout is keyed on them, so it does not matter which worker takes an example
  std::vector<std::uint32_t> lengths;
  Tokens tokens;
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
};

struct UpdateResult {
  double loss = 0;  ///< label-smoothed, summed over the target tokens
  std::int64_t target_tokens = 0;
  double gradient_norm = 0;
  /// False if the loss or the gradient was not finite; the weights and the optimizer's state are then as they were.
  bool applied = false;
};

class Objective {
 public:
  virtual ~Objective() = default;
  /// Adds the gradient of the mean loss per target token to the parameters', and gives the loss and the tokens.
  virtual UpdateResult backward(const Examples& examples, std::int64_t step) = 0;
};

/// Builds the model in `parameters`.
using MakeObjective = std::unique_ptr<Objective> (*)(const ModelConfig&, const LearnerSettings&, const Runtime&,
                                                     nn::Parameters<float>& parameters, const ProcessGroup*);

/// Makes each block start as the identity, which allows a higher rate.
void zero_output_maps(nn::Parameters<float>& parameters);

/// About so many tokens go through a model together, which is also what the estimate of memory counts on.
inline constexpr Index micro_batch_tokens = 400;

}  // namespace heed
