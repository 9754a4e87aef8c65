// The portable kernels as a device, so that the library compiles them once, and every slot of a CPU has a kernel.
#include <heed/backend/portable/attention.hpp>
#include <heed/backend/portable/optimizer.hpp>
#include <heed/backend/portable/output.hpp>
#include <heed/backend/portable/reduce.hpp>
#include <heed/backend/portable/sampling.hpp>

#include "device/cpu/machine.hpp"
#include "device/cpu/narrow_rows.hpp"
#include "device/cpu/task_queue.hpp"

namespace heed {
namespace {

template <class... Jobs>
void set_portable(detail::Slots<Jobs...>& slots) {
  (slots.template set<Jobs>([](const Jobs& job) { portable(job); }), ...);
}

}  // namespace

detail::Device portable_device() {
  detail::Device device;
  set_portable(device);
  device.set(unpack_in_shares);
  device.parallel_for = [](Index count, void (*task)(const void*, Index), const void* closure) {
    share_tasks(count, [&](Index i) { task(closure, i); });
  };
  return device;
}

}  // namespace heed
