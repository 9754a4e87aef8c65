#include "train/learner.hpp"

#include <heed/optim/clip.hpp>
#include <heed/optim/muon.hpp>

#include "device/cpu/machine.hpp"
#include "model/summary.hpp"

namespace heed {

void zero_output_maps(nn::Parameters<float>& parameters) {
  for (const auto& [name, values] : parameters) {
    if (name.ends_with(".out.weight") || name.ends_with(".down.weight"))
      parameters.initialize(name, nn::init::constant(0));
  }
}

Learner::Learner(MakeObjective make, const ModelConfig& config, const LearnerSettings& settings, const Runtime& runtime,
                 const ProcessGroup* group)
    : parameters_(settings.seed),
      objective_(make(config, settings, runtime, parameters_, group)),
      clip_norm_(settings.clip_norm),
      precision_(settings.precision) {
  const auto use = [&](auto optimizer) {
    optimizer_state_ = optimizer.state_dict();
    step_ = [optimizer](double rate) mutable { optimizer.step(rate); };
  };
  const optim::AdamWOptions adamw{.learning_rate = adamw_share,
                                  .beta1 = settings.beta1,
                                  .beta2 = settings.beta2,
                                  .weight_decay = settings.weight_decay,
                                  .groups = {{optim::is_vector, 0}}};
  settings.muon
      ? use(optim::Muon(parameters_, {.learning_rate = 1, .weight_decay = settings.weight_decay, .adamw = adamw}))
      : use(optim::AdamW(parameters_, adamw));
}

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
  result.applied ? step_(learning_rate) : parameters_.zero_grad();
  return result;
}

StateDict Learner::state_dict() const { return parameters_.state_dict().add("", optimizer_state_); }

}  // namespace heed
