#include "train/learner.hpp"

#include <heed/optim/clip.hpp>

#include "kernels/machine.hpp"
#include "model/summary.hpp"

namespace heed {

Learner::Learner(MakeObjective make, const ModelConfig& config, const LearnerSettings& settings, const Runtime& runtime,
                 const ProcessGroup* group)
    : parameters_(settings.seed),
      objective_(make(config, settings, runtime, parameters_, group)),
      optimizer_(parameters_, {.beta1 = settings.beta1,
                               .beta2 = settings.beta2,
                               .weight_decay = settings.weight_decay,
                               .groups = {{optim::is_vector, 0}}}),
      clip_norm_(settings.clip_norm),
      precision_(settings.precision) {}

void Learner::set_weights(const WeightMap& weights) {
  for (const auto& [name, parameter] : detail::raw(parameters_)) {
    const detail::Array<float>& values = parameter.leaf.value;
    std::copy_n(stored_parameter(weights, name, parameter.info.shape).read().get(), values.layout.elements(),
                values.data());
  }
}

UpdateResult Learner::update(const Examples& examples, std::int64_t step, float learning_rate) {
  const detail::KernelScope kernels(&fastest_table(precision_));
  UpdateResult result = objective_->backward(examples, step);
  result.gradient_norm = optim::clip_grad_norm(parameters_, clip_norm_ > 0 ? clip_norm_ : HUGE_VAL);
  result.applied = std::isfinite(result.loss) && std::isfinite(result.gradient_norm);
  result.applied ? optimizer_.step(learning_rate) : parameters_.zero_grad();
  return result;
}

StateDict Learner::state_dict() const { return parameters_.state_dict().add("", optimizer_.state_dict()); }

}  // namespace heed
