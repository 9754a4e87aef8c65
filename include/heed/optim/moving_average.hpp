// An exponential moving average of parameters, which usually does better than those of any one step.
#pragma once

#include <heed/optim/parameter_list.hpp>

namespace heed::optim {

/// Old values fade by a factor of e over `horizon` steps, and faster early in a run, so that the random start is soon
/// forgotten.
template <class T = float>
class MovingAverage {
 public:
  /// Starts from the parameters as they are.
  MovingAverage(const nn::Parameters<T>& parameters, Index horizon)
      : parameters_("MovingAverage", parameters), average_(parameters_.zeros()), horizon_(horizon) {
    if (horizon < 1) throw UsageError("MovingAverage: the horizon must be at least 1");
    for (std::size_t i = 0; i < average_.size(); ++i) copy_into(average_[i], parameters_.value(i));
  }

  /// Call it after every step. Under a long horizon most calls do nothing, as neighbouring steps differ little.
  void update() {
    const Index step = ++*steps_.data();
    const double reach = std::min(static_cast<double>(horizon_), static_cast<double>(step) / 8);
    const auto stride = std::clamp<Index>(static_cast<Index>(reach / 8), 1, 16);
    if (step % stride != 0) return;
    const auto share = T(-std::expm1(-static_cast<double>(stride) / reach));
    const auto shares = detail::Array<T>::full({}, share);
    for (std::size_t i = 0; i < average_.size(); ++i)
      map_into(detail::function::Lerp(), average_[i], average_[i], parameters_.value(i),
               spread(shares, average_[i].sizes()));
  }

  /// Exchanges the parameters and their average: once to evaluate or save it, and once more to train on.
  void swap() {
    for (std::size_t i = 0; i < average_.size(); ++i) {
      const detail::Array<T> values = copied(parameters_.value(i));
      copy_into(parameters_.written(i), average_[i]);
      copy_into(average_[i], values);
    }
  }

  StateDict state_dict() const {
    return StateDict().add("average.steps", steps_).add("average.values.", parameters_.named(average_));
  }

 private:
  detail::ParameterList<T> parameters_;
  detail::PerParameter<T> average_;
  Index horizon_;
  /// It decides which jobs there are, and so stays on the host.
  Tensor<Index> steps_ = [] {
    const detail::DeviceScope host(nullptr);
    return Tensor<Index>();
  }();
};

}  // namespace heed::optim
