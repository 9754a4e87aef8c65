#include "device/runtime.hpp"

#include <set>

#include <heed/error.hpp>

#include "catch.hpp"

using namespace heed;

namespace {

/// The threads that take part in tasks, each of which waits until all have begun.
std::size_t threads_taking_part(int tasks) {
  std::vector<std::thread::id> ids(tasks);
  std::atomic<int> begun = 0;
  detail::parallel_for(tasks, [&](Index i) {
    ids[i] = std::this_thread::get_id();
    for (++begun; begun < tasks;) std::this_thread::yield();
  });
  return std::set(ids.begin(), ids.end()).size();
}

}  // namespace

TEST_CASE("a runtime lends its threads to each operation, before and after they work on their own") {
  const Runtime runtime({.threads = 3});
  CHECK(threads_taking_part(3) == 3);
  CHECK_THROWS_AS(pool_of(runtime).run([](int) { throw Error("fault"); }), Error);
  CHECK(threads_taking_part(3) == 3);
  {
    const Runtime inner({.threads = 1});
    CHECK(TaskQueue::threads() == 1);
  }
  CHECK(threads_taking_part(3) == 3);
}

TEST_CASE("a runtime leaves its thread as it was") {
  const KernelState before = KernelState::current();
  {
    const Runtime runtime({.threads = 2});
    std::array<const detail::Device*, 2> devices{};
    pool_of(runtime).run([&](int worker) { devices[worker] = detail::active_device; });
    CHECK(devices == std::array{&find_device("cpu"), &find_device("cpu")});
  }
  CHECK(KernelState::current().device == before.device);
  CHECK(KernelState::current().float_mode == before.float_mode);
  CHECK(TaskQueue::own() == nullptr);
  CHECK_THROWS_AS(Runtime({.threads = -1}), UsageError);
}
