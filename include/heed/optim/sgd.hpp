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

/// It shares the parameters that there are when it is made.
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
  void step(double learning_rate) {
    const auto values = parameters_.values(true), gradients = parameters_.gradients();
    const auto momentum = T(options_.momentum);
    parameters_.for_each([&](const detail::Chunk& chunk, Index) {
      const std::size_t i = chunk.parameter;
      auto value = chunk.xt(values[i]), change = chunk.xt(gradients[i]);
      xt::noalias(change) += T(groups_[i].weight_decay) * value;
      if (!velocity_.empty()) {
        auto velocity = chunk.xt(velocity_[i]);
        xt::noalias(velocity) = momentum * velocity + change;
        if (options_.nesterov) {
          xt::noalias(change) += momentum * velocity;
        } else {
          xt::noalias(change) = velocity;
        }
      }
      xt::noalias(value) -= T(learning_rate * groups_[i].rate_scale) * change;
      change.fill(0);
    });
  }
  void step() { step(options_.learning_rate); }

  StateDict state_dict() const { return StateDict().add("optimizer.velocity.", parameters_.named(velocity_)); }

 private:
  SGDOptions options_;
  detail::ChunkedParameters<T> parameters_;
  std::vector<detail::GroupSettings> groups_;
  detail::PerParameter<T> velocity_;
};

}  // namespace heed::optim
