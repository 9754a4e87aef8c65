// Float weights packed once for inference, and the sharing of a product among idle workers.
#pragma once

#include "kernels/machine.hpp"
#include "kernels/pages.hpp"
#include "kernels/simd/gemm.hpp"

HWY_BEFORE_NAMESPACE();
namespace heed::detail::HWY_NAMESPACE {

/// Calls `work(part, first)` on shares of the columns of `job`, where `first` is a share's first column in the job.
template <class Work>
void share_columns(const Gemm<float>& job, const Work& work) {
  // Below this, waking a helper takes longer than its share would.
  constexpr Index least_share = 16 * 1024;
  WorkerPool* helpers = TunedKernels::helpers();
  const Index workers =
      helpers == nullptr ? 1 : std::min<Index>(helpers->size(), job.n * job.k * parts_of(job.m, 4) / least_share);
  if (workers < 2) return work(job, 0);
  const Index share = round_up(parts_of(job.n, workers), panel_width);
  helpers->run([&](int worker) {
    const Index first = worker * share;
    if (first >= job.n) return;
    const TunedKernels same_rounding;
    Gemm<float> part = job;
    part.n = std::min(share, job.n - first);
    part.c += first;
    if (part.bias) part.bias += first;
    work(part, first);
  });
}

class PackedFloats final : public PackedMatrix {
 public:
  PackedFloats(const float* weight, Index out, Index in)
      : memory_(Panels::floats_for(in, out) * sizeof(float)),
        panels_(Matrix<float>{weight, in}.transposed(), in, out, memory_.as<float>().data()) {}

  void multiply(const Gemm<float>& job, Index first_column) const override {
    if (job.m == 0) return;
    share_columns(job,
                  [&](const Gemm<float>& part, Index first) HWY_ATTR { panels_.multiply(part, first_column + first); });
  }

 private:
  Pages memory_;
  Panels panels_;
};

}  // namespace heed::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
