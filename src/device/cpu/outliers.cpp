#include "device/cpu/outliers.hpp"

#include <algorithm>
#include <utility>

#include <heed/backend/buffer_pool.hpp>
#include <heed/backend/device.hpp>
#include <heed/backend/portable/gemm.hpp>

namespace heed {
namespace {

using namespace detail;

class WithExactInputs final : public HostMatrix {
 public:
  WithExactInputs(std::shared_ptr<const HostMatrix> rounded, const float* weight, Index out, Index in,
                  std::vector<Index> exact)
      : HostMatrix(out, in), rounded_(std::move(rounded)), inputs_(std::move(exact)), exact_(inputs_.size() * out) {
    for (Index column = 0; column < out; ++column)
      for (Index p = 0; p < std::ssize(inputs_); ++p) exact_[p * out + column] = weight[column * in + inputs_[p]];
  }

  void multiply(const Gemm<float>& job, Index first_column) const override {
    const Index count = std::ssize(inputs_);
    PoolVector<float> rest(job.m * job.k), outliers(job.m * count);
    for (Index i = 0; i < job.m; ++i) {
      std::copy_n(&job.a(i, 0), job.k, &rest[i * job.k]);
      for (Index p = 0; p < count; ++p) outliers[i * count + p] = std::exchange(rest[i * job.k + inputs_[p]], 0.0F);
    }
    Gemm<float> part = job;
    part.a = {rest.data(), job.k};
    rounded_->multiply(part, first_column);
    launch(Gemm<float>{
        job.m, job.n, count, {outliers.data(), count}, {&exact_[first_column], outputs}, job.c, job.c_stride, true});
  }

  void copy_column(Index column, float* to) const override {
    rounded_->copy_column(column, to);
    for (Index p = 0; p < std::ssize(inputs_); ++p) to[inputs_[p]] = exact_[p * outputs + column];
  }

 private:
  std::shared_ptr<const HostMatrix> rounded_;
  std::vector<Index> inputs_;
  std::vector<float> exact_;  ///< `[input, out]`
};

}  // namespace

std::shared_ptr<const HostMatrix> with_exact_inputs(std::shared_ptr<const HostMatrix> rounded, const float* weight,
                                                    Index out, Index in, std::vector<Index> inputs) {
  if (inputs.empty()) return rounded;
  return std::make_shared<WithExactInputs>(std::move(rounded), weight, out, in, std::move(inputs));
}

}  // namespace heed
