#include "kernels/thread_pool.hpp"

#ifdef __linux__
#include <sched.h>
#endif

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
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

ThreadPool::ThreadPool(int threads) : desks_(threads > 0 ? threads : available_threads()) {
  failures_.resize(desks_.size());
  try {
    for (int worker = 1; worker < size(); ++worker) threads_.emplace_back([this, worker] { serve(worker); });
  } catch (...) {
    stop();
    throw;
  }
}

ThreadPool::~ThreadPool() { stop(); }

void ThreadPool::stop() {
  call_ = nullptr;
  ++round_;
  round_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void ThreadPool::attempt(int worker) {
  TaskQueue* const outer = std::exchange(TaskQueue::own(), size() > 1 ? &desks_[worker] : nullptr);
  try {
    call_(closure_, worker);
  } catch (...) {
    failures_[worker] = std::current_exception();
  }
  TaskQueue::own() = outer;
  desks_[worker].close();
  while (TaskQueue* const desk = neediest_desk()) desk->help();
}

TaskQueue* ThreadPool::neediest_desk() {
  TaskQueue* neediest = nullptr;
  for (TaskQueue& desk : desks_) {
    if (desk.is_open() && (neediest == nullptr || desk.helpers() < neediest->helpers())) neediest = &desk;
  }
  return neediest;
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

void ThreadPool::dispatch(Call call, const void* closure) {
  const std::lock_guard lock(turn_);
  call_ = call;
  closure_ = closure;
  finished_ = 0;
  for (TaskQueue& desk : desks_) desk.open();
  ++round_;
  round_.notify_all();
  attempt(0);
  for (int done = finished_; done != size() - 1; done = finished_) await_change(finished_, done);

  std::exception_ptr first;
  for (std::exception_ptr& failure : failures_) {
    if (!first) first = failure;
    failure = nullptr;
  }
  if (first) std::rethrow_exception(first);
}

}  // namespace heed
