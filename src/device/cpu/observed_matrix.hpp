// A matrix that measures what it is multiplied by, for calibration.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include <heed/backend/tensor_jobs.hpp>

namespace heed {

using ReadMatrix = std::function<std::shared_ptr<const float>()>;

/// It reads its row-major `[out, in]` weights for each product, and adds the mean square of each input to `squares`,
/// which must outlive it. That leaves out the first row, as a decoder's first position has huge features of its own.
std::shared_ptr<const detail::HostMatrix> observed_matrix(ReadMatrix read, Index out, Index in,
                                                          std::vector<float>& squares);

}  // namespace heed
