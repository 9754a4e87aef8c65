#include "device/runtime.hpp"

#include <heed/error.hpp>

#include "device/cpu/machine.hpp"

namespace heed {

Runtime::Runtime(const RuntimeOptions& options) {
  if (options.threads < 0) throw UsageError("the number of threads cannot be negative");
  state_ = std::make_unique<detail::RuntimeState>(options);
}

Runtime::~Runtime() = default;

int Runtime::threads() const { return state_->pool.size(); }
const char* Runtime::device() const { return state_->device.name; }
MatmulPrecision Runtime::matmul_precision() const { return state_->precision; }
const char* Runtime::instruction_set() { return kernel_sets().front().name; }

}  // namespace heed
