// Runs the threads of a block as fibers, each until it ends or waits for others.
// glibc's checked longjmp refuses to go to another stack.
#undef _FORTIFY_SOURCE
#include <cuda_runtime.h>
#include <ucontext.h>

#include <algorithm>
#include <array>
#include <csetjmp>
#include <numeric>
#include <random>
#include <span>
#include <vector>

#include <heed/error.hpp>

namespace heed::detail::cuda {
alignas(16) unsigned char shared_memory[(48 << 10) + 256];
}

namespace heed::emulation {
namespace {

constexpr unsigned lanes = 32, most_threads = 256;

enum class State { ready, at_shuffle, at_barrier, done };

struct Fiber {
  std::vector<char> stack = std::vector<char>(64 << 10);
  std::jmp_buf place{};
  State state = State::done;
  /// Shuffles use the two in turn, as a lane may reach the next before the others have read its value.
  std::array<std::uint64_t, 2> offered{};
  unsigned shuffles = 0;
};

std::jmp_buf scheduler;
Fiber* fibers = nullptr;
const std::function<void()>* thread_body = nullptr;

[[gnu::noinline]] void switch_between(std::jmp_buf from, std::jmp_buf to) {
  if (_setjmp(from) == 0) _longjmp(to, 1);
}

void wait_in(State state) {
  fibers[threadIdx.x].state = state;
  switch_between(fibers[threadIdx.x].place, scheduler);
}

[[noreturn]] void fiber_main() {
  for (;;) {
    wait_in(State::done);
    (*thread_body)();
  }
}

/// swapcontext makes a system call each time, so contexts just serve to start each fiber on its stack.
[[gnu::noinline]] void start(Fiber& fiber) {
  ucontext_t context{};
  getcontext(&context);
  context.uc_stack = {fiber.stack.data(), 0, fiber.stack.size()};
  makecontext(&context, fiber_main, 0);
  if (_setjmp(scheduler) == 0) setcontext(&context);
}

/// Rising, falling or shuffled.
std::vector<unsigned> order_of(unsigned count, std::minstd_rand& random) {
  std::vector<unsigned> order(count);
  std::iota(order.begin(), order.end(), 0);
  const auto kind = random() % 3;
  if (kind == 1) std::ranges::reverse(order);
  if (kind == 2) std::ranges::shuffle(order, random);
  return order;
}

/// The state that all these are in.
State common_state(std::span<const Fiber> some) {
  if (std::ranges::count(some, some[0].state, &Fiber::state) == std::ssize(some)) return some[0].state;
  throw Error("emulation: some threads wait at a barrier or a shuffle that others do not reach");
}

/// A warp runs as far ahead of the others as barriers let it.
void run_block(std::span<const unsigned> warps, std::span<const unsigned> lane_order) {
  const std::span all(fibers, warps.size() * lanes);
  for (Fiber& fiber : all) fiber.shuffles = 0;
  do {
    for (const unsigned warp : warps) {
      do {
        for (const unsigned lane : lane_order) {
          threadIdx.x = warp * lanes + lane;
          switch_between(scheduler, fibers[threadIdx.x].place);
        }
      } while (common_state(all.subspan(warp * lanes, lanes)) == State::at_shuffle);
    }
  } while (common_state(all) == State::at_barrier);
}

}  // namespace

void run_grid(const cudaLaunchConfig_t& config, const std::function<void()>& thread) {
  static std::vector<Fiber>& pool = *new std::vector<Fiber>(most_threads);
  static std::minstd_rand random;
  static bool idle = false;
  fibers = pool.data();
  // After an error, some fibers are still inside its kernel.
  for (threadIdx.x = 0; !idle && threadIdx.x < most_threads; ++threadIdx.x) start(fibers[threadIdx.x]);
  idle = false;
  thread_body = &thread;
  gridDim = config.gridDim;
  const auto warps = order_of(config.blockDim.x / lanes, random), lane_order = order_of(lanes, random);
  const std::span shared(+detail::cuda::shared_memory, config.dynamicSmemBytes + 256);
  for (const unsigned block : order_of(gridDim.x, random)) {
    blockIdx.x = block;
    std::ranges::fill(shared, 0xff);
    run_block(warps, lane_order);
    if (std::ranges::count(shared.last(256), 0xff) != 256) throw Error("emulation: a write beyond the shared memory");
  }
  idle = true;
}

std::uint64_t shuffle(unsigned mask, std::uint64_t value, unsigned lane) {
  const unsigned own = threadIdx.x, turn = fibers[own].shuffles++ % 2;
  fibers[own].offered[turn] = value;
  wait_in(State::at_shuffle);
  return mask == ~0U && lane < lanes ? fibers[own / lanes * lanes + lane].offered[turn] : ~std::uint64_t{0};
}

}  // namespace heed::emulation

void __syncthreads() { heed::emulation::wait_in(heed::emulation::State::at_barrier); }
