#include "device/cpu/thread_pool.hpp"

#include <sched.h>

#include <latch>
#include <set>

#include "catch.hpp"

using heed::ThreadPool;

TEST_CASE("each worker runs once, on a thread of its own, and each item is taken once") {
  ThreadPool pool(5);
  std::vector<std::thread::id> threads(5);
  pool.run([&](int worker) { threads[worker] = std::this_thread::get_id(); });
  CHECK(threads[0] == std::this_thread::get_id());
  CHECK(std::set(threads.begin(), threads.end()).size() == 5);

  std::vector<int> taken(1000);
  for (int round = 0; round < 20; ++round) pool.for_each(taken.size(), [&](std::size_t i) { ++taken[i]; });
  CHECK(taken == std::vector<int>(1000, 20));
}

TEST_CASE("a worker's exception reaches the caller, and the pool goes on") {
  ThreadPool pool(3);
  const auto failing = [](int worker) {
    if (worker > 0) throw std::runtime_error(std::to_string(worker));
  };
  CHECK_THROWS_WITH(pool.run(failing), "1");
  CHECK_NOTHROW(pool.run([](int) {}));
}

TEST_CASE("workers that have finished take tasks from one that has not") {
  ThreadPool pool(3);
  std::vector<std::thread::id> threads(3);
  std::vector<int> done(50);
  pool.run([&](int worker) {
    if (worker != 1) return;
    // No task ends until all have begun, so each needs a thread of its own.
    std::latch all(3);
    heed::TaskQueue::own()->share(3, [&](int i) {
      threads[i] = std::this_thread::get_id();
      all.arrive_and_wait();
    });
    for (int round = 0; round < 200; ++round) heed::TaskQueue::own()->share(50, [&](int i) { ++done[i]; });
  });
  CHECK(std::set(threads.begin(), threads.end()).size() == 3);
  CHECK(done == std::vector<int>(50, 200));
  CHECK(heed::TaskQueue::own() == nullptr);
}

TEST_CASE("a helper's exception reaches the worker that it helped") {
  ThreadPool pool(2);
  const auto failing = [](std::size_t) {
    const std::thread::id owner = std::this_thread::get_id();
    std::latch both(2);
    heed::TaskQueue::own()->share(2, [&](int) {
      both.arrive_and_wait();
      if (std::this_thread::get_id() != owner) throw std::runtime_error("helper");
    });
  };
  CHECK_THROWS_WITH(pool.for_each(1, failing), "helper");
  CHECK_NOTHROW(pool.run([](int) {}));
}

#ifdef __linux__
TEST_CASE("the default number of threads follows the affinity mask") {
  int threads = 0;
  std::thread([&] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    if (sched_setaffinity(0, sizeof one, &one) == 0) threads = heed::available_threads();
  }).join();
  CHECK(threads == 1);
}
#endif
