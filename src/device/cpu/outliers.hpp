// Keeping a few inputs of a rounded matrix in float32 (Dettmers et al. 2022).
#pragma once

#include <memory>
#include <vector>

#include <heed/backend/tensor_jobs.hpp>

namespace heed {

/// `rounded`, which is the row-major `[out, in]` matrix `weight`, but exact for these inputs. A feature that is a
/// hundred times the others would multiply its weights' error by as much, and take its neighbours' precision too.
std::shared_ptr<const detail::HostMatrix> with_exact_inputs(std::shared_ptr<const detail::HostMatrix> rounded,
                                                            const float* weight, Index out, Index in,
                                                            std::vector<Index> inputs);

}  // namespace heed
