#include "device/cpu/observed_matrix.hpp"

#include <algorithm>
#include <utility>

#include <heed/backend/device.hpp>
#include <heed/backend/portable/gemm.hpp>

namespace heed {
namespace {

class ObservedMatrix final : public detail::HostMatrix {
 public:
  ObservedMatrix(ReadMatrix read, Index out, Index in, std::vector<float>& squares)
      : HostMatrix(out, in), read_(std::move(read)), squares_(squares) {}

  void multiply(const detail::Gemm<float>& job, Index first_column) const override {
    squares_.resize(inputs);
    for (Index row = 1; row < job.m; ++row)
      for (Index i = 0; i < inputs; ++i) squares_[i] += job.a(row, i) * job.a(row, i) / static_cast<float>(job.m - 1);
    const auto weight = read_();
    detail::Gemm<float> plain = job;
    plain.b = {weight.get() + first_column * inputs, 1, inputs};
    launch(plain);
  }

  void copy_column(Index column, float* to) const override { std::copy_n(read_().get() + column * inputs, inputs, to); }

 private:
  ReadMatrix read_;
  std::vector<float>& squares_;
};

}  // namespace

std::shared_ptr<const detail::HostMatrix> observed_matrix(ReadMatrix read, Index out, Index in,
                                                          std::vector<float>& squares) {
  return std::make_shared<ObservedMatrix>(std::move(read), out, in, squares);
}

}  // namespace heed
