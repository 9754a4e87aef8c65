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

/// It shares the parameters that are not frozen.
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
  void step(const Tensor<const double>& learning_rate) {
    parameters_.expect_current();
    steps_.assign(steps_ + 1);
    std::vector<typename detail::AdamStep<T>::Parameter> all;
    for (std::size_t i = 0; i < parameters_.size(); ++i) {
      all.push_back({parameters_.value(i).layout.elements(), parameters_.written(i).address(),
                     parameters_.gradient(i).address(), first_moment_[i].address(), second_moment_[i].address(),
                     T(groups_[i].weight_decay), groups_[i].rate_scale});
    }
    launch(detail::AdamStep<T>{all, detail::raw(learning_rate).address(), detail::raw(steps_).address(),
                               T(options_.beta1), T(options_.beta2), T(options_.epsilon)});
  }
  void step(double learning_rate) { step(Tensor<double>::full(learning_rate)); }
  void step() { step(options_.learning_rate); }

  /// How many it has taken.
  Index steps() const { return steps_.item(); }

  /// The moments and the count of steps; the options are not part of it.
  StateDict state_dict() const {
    return StateDict()
        .add("optimizer.steps", steps_)
        .add("optimizer.first_moment.", parameters_.named(first_moment_))
        .add("optimizer.second_moment.", parameters_.named(second_moment_));
  }

 private:
  AdamWOptions options_;
  detail::ParameterList<T> parameters_;
  std::vector<detail::GroupSettings> groups_;
  detail::PerParameter<T> first_moment_, second_moment_;
  Tensor<Index> steps_;
};

}  // namespace heed::optim
