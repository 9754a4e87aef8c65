// The GPU's storage format for weights that are not trained: rows of bfloat16, or of bytes with a scale for each 32.
// It saves memory and not time, as each product widens its matrix first.
#pragma once

#include "device/cuda/kernels/products.hpp"

namespace heed::detail::cuda {

class NarrowMatrix final : public PackedMatrix {
 public:
  static constexpr Index block = 32;

  struct View {
    Index inputs, blocks;
    void* elements;
    float* scales;  ///< null for bfloat16

    __device__ float operator()(Index row, Index column) const {
      const Index at = row * inputs + column;
      if (scales == nullptr) return bits_as<float>(std::uint32_t{static_cast<std::uint16_t*>(elements)[at]} << 16);
      return static_cast<float>(static_cast<std::int8_t*>(elements)[at]) * scales[row * blocks + column / block];
    }
  };

  NarrowMatrix(Index out, Index in, bool as_bytes)
      : PackedMatrix(out, in),
        elements_(out * in * (as_bytes ? 1 : 2)),
        scales_(as_bytes ? out * divide_up(in, block) : 0),
        view_{in, divide_up(in, block), elements_.data(), as_bytes ? scales_.data() : nullptr} {}

  static View view_of(const PackedMatrix* matrix) { return static_cast<const NarrowMatrix*>(matrix)->view_; }

 private:
  Buffer<char> elements_;
  Buffer<float> scales_;
  View view_;
};

/// It rounds as the CPU does for a frozen matrix, so that a run with LoRA may move between the two.
inline void narrow(const float* weight, const NarrowMatrix& matrix) {
  const NarrowMatrix::View view = NarrowMatrix::view_of(&matrix);
  for_each_index(matrix.outputs * view.blocks, [=] __device__(Index i) {
    const Index row = i / view.blocks * view.inputs, first = row + i % view.blocks * NarrowMatrix::block;
    const Index end = min(first + NarrowMatrix::block, row + view.inputs);
    if (view.scales == nullptr) {
      for (Index at = first; at < end; ++at) static_cast<std::uint16_t*>(view.elements)[at] = to_bfloat16(weight[at]);
      return;
    }
    float largest = 1e-30F;
    for (Index at = first; at < end; ++at) largest = max(largest, std::abs(weight[at]));
    view.scales[i] = largest / 127;
    for (Index at = first; at < end; ++at)
      static_cast<std::int8_t*>(view.elements)[at] = static_cast<std::int8_t>(std::rint(weight[at] / view.scales[i]));
  });
}

inline void unpack(const Unpack& job) {
  const NarrowMatrix::View view = NarrowMatrix::view_of(job.matrix);
  const Range range(job.bounds);
  for_each_index(job.count * view.inputs, [=] __device__(Index i) {
    const Index row = job.positions ? job.positions[i / view.inputs] : i / view.inputs;
    job.y[i] = job.positions == nullptr || range.has(row) ? view(row, i % view.inputs) : 0;
  });
}

/// The plain elements of a matrix, in `room`.
inline const float* widened(const PackedMatrix* matrix, std::optional<Buffer<float>>& room) {
  float* plain = room.emplace(matrix->outputs * matrix->inputs).data();
  unpack({matrix, matrix->outputs, nullptr, plain});
  return plain;
}

inline void packed_product(const PackedGemm& job, bool bfloat16) {
  std::optional<Buffer<float>> room;
  Gemm<float> plain = job.product;
  plain.b = Matrix<float>{widened(job.b, room), job.b->inputs}.transposed();
  product(plain, bfloat16);
}

}  // namespace heed::detail::cuda
