// Adam with decoupled weight decay (Loshchilov and Hutter 2019).
#pragma once

#include <heed/optim/groups.hpp>

namespace heed::optim {

/// The defaults are PyTorch's.
struct AdamWOptions {
  double learning_rate = 1e-3;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0.01;
  std::vector<ParameterGroup> groups{};
};

/// It shares the parameters that there are when it is made.
template <class T = float>
class AdamW {
 public:
  explicit AdamW(const nn::Parameters<T>& parameters, const AdamWOptions& options = {})
      : AdamW(detail::Trusted(), parameters, options, {}) {}

  AdamW(detail::Trusted, const nn::Parameters<T>& parameters, const AdamWOptions& options,
        const detail::ParameterFilter& selects)
      : options_(options),
        parameters_("AdamW", parameters, selects),
        groups_(assign_groups(parameters_, options.groups, options.weight_decay)),
        first_moment_(parameters_.zeros()),
        second_moment_(parameters_.zeros()) {
    if (!(options.beta1 >= 0 && options.beta1 < 1 && options.beta2 >= 0 && options.beta2 < 1)) {
      throw UsageError("AdamW: beta1 and beta2 must be from 0 to below 1");
    }
  }

  /// Updates the parameters, and leaves their gradients zero.
  void step(double learning_rate) {
    const Index number = steps_.next();
    const auto values = parameters_.values(true), gradients = parameters_.gradients();
    parameters_.for_each([&](const detail::Chunk& chunk, Index) {
      const std::size_t i = chunk.parameter;
      launch(detail::AdamStep<T>{chunk.count, chunk.of(values[i]), chunk.of(gradients[i]), chunk.of(first_moment_[i]),
                                 chunk.of(second_moment_[i]), T(learning_rate * groups_[i].rate_scale),
                                 T(options_.beta1), T(options_.beta2), T(options_.epsilon), T(groups_[i].weight_decay),
                                 number});
    });
  }
  void step() { step(options_.learning_rate); }

  /// How many it has taken.
  Index steps() const { return steps_.value(); }

  /// The moments and the count of steps; the options are not part of it.
  StateDict state_dict() const {
    return StateDict()
        .add("optimizer.steps", steps_.tensor())
        .add("optimizer.first_moment.", parameters_.named(first_moment_))
        .add("optimizer.second_moment.", parameters_.named(second_moment_));
  }

 private:
  AdamWOptions options_;
  detail::ChunkedParameters<T> parameters_;
  std::vector<detail::GroupSettings> groups_;
  detail::PerParameter<T> first_moment_, second_moment_;
  detail::StepCounter steps_;
};

}  // namespace heed::optim
