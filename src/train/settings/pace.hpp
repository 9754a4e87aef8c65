// How fast the workers of a run train, from which the defaults under a budget of time follow.
#pragma once

#include <map>

#include <heed/runtime.hpp>

namespace heed {

struct Pace {
  int workers = 1;  ///< threads and GPUs, in all ranks
  /// By a model's width: how many multiply-adds of its forward pass they train on in a second. Without a budget of
  /// time it is empty.
  std::map<int, double> multiply_adds{};

  /// That of the widest model that was measured and is no wider than this, or else of the narrowest.
  double at(int width) const {
    const auto wider = multiply_adds.upper_bound(width);
    return (wider == multiply_adds.begin() ? wider : std::prev(wider))->second;
  }
};

/// Times passes through ever larger decoders on this rank's device, for a few tenths of a second. The `workers` of
/// other ranks are taken to be as fast.
Pace measure_pace(const Runtime& runtime, MatmulPrecision precision, int workers);

}  // namespace heed
