// How large the inputs of a model's matrices are, which tells rounding where an error matters.
#pragma once

#include "model/stored_model.hpp"

namespace heed {

/// From one pass on the CPU over 64 arbitrary tokens, which serve as well as a text does, and favour no language. It
/// holds one matrix at a time.
InputSquares calibrate(const StoredModel& model, int threads = 0);

}  // namespace heed
