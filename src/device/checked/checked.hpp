// A device for tests. It keeps the rules of an accelerator, and computes with the kernels of the CPU.
#pragma once

#include <heed/backend/device.hpp>
#include <heed/runtime.hpp>

namespace heed {

const detail::Device& checked_device(MatmulPrecision precision);

}  // namespace heed
