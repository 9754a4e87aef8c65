// A moving average of the weights, which usually translates better than the weights of any one step.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/thread_pool.hpp"

namespace heed {

/// Call after every step. Old weights fade by a factor of e over `horizon` steps, and faster early in a run, so that
/// the random start is soon forgotten. Under a long horizon most calls do nothing, as neighbouring steps differ little.
void update_average(std::span<float> average, std::span<const float> weights, std::int64_t step, std::int64_t horizon,
                    ThreadPool& pool);

}  // namespace heed
