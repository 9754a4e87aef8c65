// Sharing a kernel's work with workers that would otherwise wait. The results are the same bytes with and without them.
#pragma once

#include "device/cpu/simd/tile.hpp"
#include "device/cpu/task_queue.hpp"

HWY_BEFORE_NAMESPACE();
namespace heed::detail::HWY_NAMESPACE {

/// Calls `work(first, count)` on shares of `total` items, in multiples of `step`. All take `cost` multiply-adds.
template <class Work>
void share_range(Index total, Index step, Index cost, const Work& work) {
  // Below this, handing a share over takes longer than doing it.
  constexpr Index least_cost = 64 * 1024;
  const Index shares = std::min(TaskQueue::threads(), cost / least_cost);
  if (shares < 2) return work(0, total);
  const Index size = round_up(parts_of(total, shares), step);
  share_tasks(parts_of(total, size), [&](Index i) { work(i * size, std::min(size, total - i * size)); });
}

/// Calls `work(part, first)` on shares of the columns of `job`, where `first` is a share's first column in the job.
template <class Work>
void share_columns(const Gemm<float>& job, const Work& work) {
  // With fewer than four rows, the time goes into reading the right factor.
  share_range(job.n, panel_width, job.n * job.k * round_up(job.m, 4), [&](Index first, Index count) {
    Gemm<float> part = job;
    part.n = count;
    part.c += first;
    if (part.bias) part.bias += first;
    work(part, first);
  });
}

/// The same, but with many rows it shares out those, so that each stays with the core that has just written it.
template <class Work>
void share_rows_or_columns(const Gemm<float>& job, const Work& work) {
  if (job.m < 96 * TaskQueue::threads()) return share_columns(job, work);
  share_range(job.m, tile_rows, job.m * job.n * job.k, [&](Index first, Index count) {
    Gemm<float> part = job;
    part.m = count;
    part.a = job.a.from(first, 0);
    part.c += first * job.c_stride;
    work(part, 0);
  });
}

}  // namespace heed::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
