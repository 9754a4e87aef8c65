#include "device/cpu/thread_pool.hpp"

#ifdef __linux__
#include <sched.h>
#endif

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <span>
#include <string>
#include <utility>

#include "support/system.hpp"

namespace heed {
namespace {

/// The tightest CPU quota of this process's control group and its ancestors, in processors.
double cpu_quota() {
  double tightest = HUGE_VAL;
  for (const std::filesystem::path& group : control_groups("cpu")) {
    double quota = 0;
    double period = 0;
    const bool stated =
        std::ifstream(group / "cpu.max") >> quota >> period ||
        (std::ifstream(group / "cpu.cfs_quota_us") >> quota && std::ifstream(group / "cpu.cfs_period_us") >> period);
    if (stated && quota > 0 && period > 0) tightest = std::min(tightest, quota / period);
  }
  return tightest;
}

}  // namespace

int available_threads() {
  double count = std::thread::hardware_concurrency();
#ifdef __linux__
  if (cpu_set_t mask; sched_getaffinity(0, sizeof mask, &mask) == 0) count = CPU_COUNT(&mask);
#endif
  return std::max(1, static_cast<int>(std::min(count, std::ceil(cpu_quota()))));
}

ThreadPool::ThreadPool(int threads) : queues_(threads > 0 ? threads : available_threads()) {
  failures_.resize(queues_.size());
  try {
    for (int worker = 1; worker < size(); ++worker) threads_.emplace_back([this, worker] { serve(worker); });
  } catch (...) {
    stop();
    throw;
  }
}

ThreadPool::~ThreadPool() {
  if (attached_) end_round();
  stop();
}

void ThreadPool::stop() {
  call_ = nullptr;
  ++round_;
  round_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void ThreadPool::attempt(int worker) {
  TaskQueue* const outer = std::exchange(TaskQueue::own(), size() > 1 ? &queues_[worker] : nullptr);
  try {
    const KernelStateScope same_rounding(state_);
    call_(closure_, worker);
  } catch (...) {
    failures_[worker] = std::current_exception();
  }
  TaskQueue::own() = outer;
  queues_[worker].close();
  while (TaskQueue* const queue = least_helped()) queue->help();
}

TaskQueue* ThreadPool::least_helped() {
  TaskQueue* least = nullptr;
  // While the pool serves its caller, no other queue will get a task.
  for (TaskQueue& queue : std::span(queues_).first(closure_ == nullptr ? 1 : queues_.size())) {
    if (queue.is_open() && (least == nullptr || queue.helpers() < least->helpers())) least = &queue;
  }
  return least;
}

void ThreadPool::serve(int worker) {
  for (int round = 0;;) {
    await_change(round_, round);
    if (call_ == nullptr) return;
    round = round_;
    attempt(worker);
    ++finished_;
    finished_.notify_one();
  }
}

void ThreadPool::begin_round(Call call, const void* closure) {
  call_ = call;
  closure_ = closure;
  state_ = KernelState::current();
  finished_ = 0;
  for (TaskQueue& queue : queues_) queue.open();
  ++round_;
  round_.notify_all();
}

void ThreadPool::end_round() {
  queues_[0].close();
  for (int done = finished_; done != size() - 1; done = finished_) await_change(finished_, done);
}

/// A round in which the other workers have nothing of their own to do.
void ThreadPool::begin_serving() {
  begin_round([](const void*, int) {}, nullptr);
}

TaskQueue* ThreadPool::attach() {
  if (size() == 1) return nullptr;
  attached_ = true;
  begin_serving();
  return queues_.data();
}

void ThreadPool::dispatch(Call call, const void* closure) {
  const std::lock_guard lock(turn_);
  if (attached_) end_round();
  begin_round(call, closure);
  attempt(0);
  end_round();

  std::exception_ptr first;
  for (std::exception_ptr& failure : failures_) {
    if (!first) first = failure;
    failure = nullptr;
  }
  if (attached_) begin_serving();
  if (first) std::rethrow_exception(first);
}

}  // namespace heed
