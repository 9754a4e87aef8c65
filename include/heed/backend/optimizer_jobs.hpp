// The jobs of an update. Each takes all the parameters at once, and finds its scalars on the device.
#pragma once

#include <span>

#include <heed/backend/index.hpp>

namespace heed::detail {

/// Moves each of `others` into `total`, in that order, leaving them zero.
struct MergeGradients {
  Index count = 0;
  float* total = nullptr;
  std::span<float* const> others;
};

/// Writes the length of all gradients, taken as one vector, to `norm`, and scales them down if it exceeds `max_norm`.
template <class T>
struct ClipGradients {
  struct Gradient {
    Index count = 0;
    T* values = nullptr;
  };
  std::span<const Gradient> gradients;
  double max_norm = 0;
  double* norm = nullptr;
  /// If the norm is not finite, the gradients become zero. Otherwise they then stay as they are.
  bool clears = false;
};

/// One step of Adam with decoupled weight decay. It leaves the gradients zero.
template <class T>
struct AdamStep {
  struct Parameter {
    Index count = 0;
    T *values = nullptr, *gradient = nullptr, *first_moment = nullptr, *second_moment = nullptr;
    T weight_decay = 0;
    double rate_scale = 1;
  };
  std::span<const Parameter> parameters;
  const double* rate = nullptr;
  const Index* step = nullptr;  ///< from 1
  T beta1 = 0, beta2 = 0, epsilon = 0;
};

}  // namespace heed::detail
