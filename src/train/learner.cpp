#include "train/learner.hpp"

#include <heed/optim/clip.hpp>
#include <heed/optim/muon.hpp>

#include "device/runtime.hpp"
#include "inference/prepared_weights.hpp"
#include "model/summary.hpp"
#include "store/formats/raw_tensor.hpp"

namespace heed {
namespace {

std::unique_ptr<Objective> objective_over(const WeightMap& weights, MakeObjective make, ObjectiveContext context,
                                          StorageMap& exact) {
  // The other ranks have no files. All ranks build the model together, and so ask for its weights in one order.
  const auto read = [&, group = context.group](const std::string& name, const std::vector<Index>& shape) {
    if (group == nullptr || group->size() == 1) return stored_parameter(weights, name, shape).read();
    return filled(element_count(shape), [&](std::span<float> values) {
      if (group->rank() == 0)
        std::copy_n(stored_parameter(weights, name, shape).read().get(), values.size(), values.data());
      group->broadcast(values);
    });
  };
  FrozenWeights frozen(read, context.settings.base_precision);
  context.frozen = &frozen;
  auto objective = make(context);
  if (context.settings.base_precision == Precision::float32) exact = frozen.prepared();
  return objective;
}

}  // namespace

Learner::Learner(MakeObjective make, const ModelConfig& config, const LearnerSettings& settings, const Runtime& runtime,
                 const ProcessGroup* group, const WeightMap& frozen)
    : parameters_(settings.seed),
      objective_(objective_over(frozen, make, {config, settings, runtime, parameters_, group}, frozen_)),
      clip_norm_(settings.clip_norm),
      device_(&find_device(runtime.device(), settings.precision)) {
  const auto use = [&](auto optimizer) {
    optimizer_state_ = optimizer.state_dict();
    step_ = [optimizer](const Tensor<double>& rate) mutable { optimizer.step(rate); };
  };
  const auto is_classifier = [](const nn::ParameterInfo& each) { return each.name.starts_with("classifier."); };
  const optim::AdamWOptions adamw{.learning_rate = adamw_share,
                                  .beta1 = settings.beta1,
                                  .beta2 = settings.beta2,
                                  .weight_decay = settings.weight_decay,
                                  .groups = {{is_classifier, 0, settings.classifier_rate}, {optim::is_vector, 0}}};
  settings.muon
      ? use(optim::Muon(parameters_, {.learning_rate = 1, .weight_decay = settings.weight_decay, .adamw = adamw}))
      : use(optim::AdamW(parameters_, adamw));
}

void Learner::set_weights(const WeightMap& weights) {
  const StateDict state = parameters_.state_dict();
  for (const auto& [name, entry] : detail::raw(state)) {
    if (name.find(".lora_") == std::string::npos)
      entry.write(stored_parameter(weights, name, parameters_.info(name).shape).read().get());
  }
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
