// Stochastic gradient descent, as PyTorch has it.
#pragma once

#include <heed/optim/groups.hpp>

namespace heed::optim {

struct SGDOptions {
  double learning_rate = 1e-3;
  double momentum = 0;
  bool nesterov = false;
  /// So much of each parameter is added to its gradient.
  double weight_decay = 0;
  std::vector<ParameterGroup> groups{};
};

/// It shares the parameters that are not frozen.
template <class T = float>
class SGD {
 public:
  explicit SGD(const nn::Parameters<T>& parameters, const SGDOptions& options = {})
      : options_(options),
        parameters_("SGD", parameters),
        groups_(assign_groups(parameters_, options.groups, options.weight_decay)) {
    if (options.momentum != 0) velocity_ = parameters_.zeros();
  }

  /// Updates the parameters, and leaves their gradients zero.
  void step(const Tensor<const double>& learning_rate) {
    parameters_.expect_current();
    const auto momentum = Tensor<T>::full(T(options_.momentum));
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      const detail::Array<T> value = parameters_.written(i), change = parameters_.gradient(i);
      if (groups_[i].weight_decay != 0) add_scaled(change, Tensor<T>::full(T(groups_[i].weight_decay)), value);
      if (!velocity_.empty()) {
        map_into(detail::function::MultiplyAdd(), velocity_[i], spread(detail::raw(momentum), value.sizes()),
                 velocity_[i], change);
        if (options_.nesterov) add_scaled(change, momentum, velocity_[i]);
      }
      add_scaled(value, cast<T>(learning_rate * -groups_[i].rate_scale),
                 velocity_.empty() || options_.nesterov ? change : velocity_[i]);
      change.fill(0);
    }
  }
  void step(double learning_rate) { step(Tensor<double>::full(learning_rate)); }
  void step() { step(options_.learning_rate); }

  StateDict state_dict() const { return StateDict().add("optimizer.velocity.", parameters_.named(velocity_)); }

 private:
  SGDOptions options_;
  detail::ParameterList<T> parameters_;
  std::vector<detail::GroupSettings> groups_;
  detail::PerParameter<T> velocity_;
};

}  // namespace heed::optim
