#include "kernels/worker_pool.hpp"

#include <sched.h>

#include <set>

#include "catch.hpp"

using heed::WorkerPool;

TEST_CASE("each worker runs once, on a thread of its own, and each item is taken once") {
  WorkerPool pool(5);
  std::vector<std::thread::id> threads(5);
  pool.run([&](int worker) { threads[worker] = std::this_thread::get_id(); });
  CHECK(threads[0] == std::this_thread::get_id());
  CHECK(std::set(threads.begin(), threads.end()).size() == 5);

  std::vector<int> taken(1000);
  for (int round = 0; round < 20; ++round) pool.for_each(taken.size(), [&](std::size_t i) { ++taken[i]; });
  CHECK(taken == std::vector<int>(1000, 20));
}

TEST_CASE("a worker's exception reaches the caller, and the pool goes on") {
  WorkerPool pool(3);
  const auto failing = [](int worker) {
    if (worker > 0) throw std::runtime_error(std::to_string(worker));
  };
  CHECK_THROWS_WITH(pool.run(failing), "1");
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
