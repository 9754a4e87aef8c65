// An exponential moving average of parameters, which usually does better than those of any one step.
#pragma once

#include <heed/optim/chunks.hpp>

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
    for (std::size_t i = 0; const auto& values : parameters_.values(false)) copy_into(average_[i++], values);
  }

  /// Call it after every step. Under a long horizon most calls do nothing, as neighbouring steps differ little.
  void update() {
    const Index step = steps_.next();
    const double reach = std::min(static_cast<double>(horizon_), static_cast<double>(step) / 8);
    const auto stride = std::clamp<Index>(static_cast<Index>(reach / 8), 1, 16);
    if (step % stride != 0) return;
    const auto share = T(-std::expm1(-static_cast<double>(stride) / reach));
    const auto values = parameters_.values(false);
    parameters_.for_each([&](const detail::Chunk& chunk, Index) {
      auto average = chunk.xt(average_[chunk.parameter]);
      xt::noalias(average) += share * (chunk.xt(values[chunk.parameter]) - average);
    });
  }

  /// Exchanges the parameters and their average: once to evaluate or save it, and once more to train on.
  void swap() {
    for (std::size_t i = 0; const auto& values : parameters_.values(true)) {
      for_each_element([](T& a, T& b) { std::swap(a, b); }, values, average_[i++]);
    }
  }

  StateDict state_dict() const {
    return StateDict().add("average.steps", steps_.tensor()).add("average.values.", parameters_.named(average_));
  }

 private:
  detail::ChunkedParameters<T> parameters_;
  detail::PerParameter<T> average_;
  Index horizon_;
  detail::StepCounter steps_;
};

}  // namespace heed::optim
