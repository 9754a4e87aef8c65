#include "train/learner.hpp"

#include <heed/optim/clip.hpp>
#include <heed/optim/muon.hpp>

#include "device/runtime.hpp"
#include "model/summary.hpp"

namespace heed {

void zero_output_maps(nn::Parameters<float>& parameters) {
  for (const auto& [name, values] : parameters) {
    if (name.ends_with(".out.weight") || name.ends_with(".down.weight"))
      parameters.initialize(name, nn::init::constant(0));
  }
}

Index pass_tokens(const Runtime& runtime) { return detail::RuntimeState::of(runtime).device.pass_tokens; }

Learner::Learner(MakeObjective make, const ModelConfig& config, const LearnerSettings& settings, const Runtime& runtime,
                 const ProcessGroup* group)
    : parameters_(settings.seed),
      objective_(make(config, settings, runtime, parameters_, group)),
      clip_norm_(settings.clip_norm),
      device_(&find_device(runtime.device(), settings.precision)) {
  const auto use = [&](auto optimizer) {
    optimizer_state_ = optimizer.state_dict();
    step_ = [optimizer](const Tensor<double>& rate) mutable { optimizer.step(rate); };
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
  const StateDict state = parameters_.state_dict();
  for (const auto& [name, entry] : detail::raw(state))
    entry.write(stored_parameter(weights, name, parameters_.info(name).shape).read().get());
}

void Learner::update(const Examples& examples, std::int64_t step, double learning_rate) {
  const detail::DeviceScope rounding(device_);
  const SummedLoss loss = objective_->backward(examples, step);
  const Tensor<double> norm = optim::clip_grad_norm(on_device, parameters_, clip_norm_ > 0 ? clip_norm_ : HUGE_VAL);
  step_(where(isfinite(loss.sum + norm), learning_rate, 0.0));
  pending_.push_back({{step, learning_rate, loss.target_tokens}, loss.sum, norm});
}

std::vector<UpdateResult> Learner::results() {
  std::vector<UpdateResult> all;
  for (auto& [result, loss, gradient_norm] : std::exchange(pending_, {})) {
    result.loss = loss.item();
    result.gradient_norm = gradient_norm.item();
    all.push_back(result);
  }
  return all;
}

StateDict Learner::state_dict() const { return parameters_.state_dict().add("", optimizer_state_); }

}  // namespace heed
