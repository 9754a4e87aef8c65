// The jobs of an update, each in a number of launches that does not depend on the number of parameters.
#pragma once

#include "device/cuda/kernels/reductions.hpp"

namespace heed::detail::cuda {

/// A list of parameters on the GPU, cut into chunks of which a block takes one.
template <class Parameter>
class Chunks {
 public:
  static constexpr Index size = 16 * 1024;

  struct Chunk {
    Parameter parameter;
    Index first, count;
  };

  struct View {
    Index parameters;
    const Parameter* list;
    const Index* ends;  ///< the number of chunks up to and with each parameter

    __device__ Chunk operator[](Index chunk) const {
      const Index i = first_where(parameters, [&](Index each) { return ends[each] > chunk; });
      const Index first = (chunk - (i > 0 ? ends[i - 1] : 0)) * size;
      return {list[i], first, min(list[i].count - first, Index{size})};
    }
  };

  explicit Chunks(std::span<const Parameter> parameters)
      : ends_(ends_of(parameters)), list_on_gpu_(parameters), ends_on_gpu_(std::span<const Index>(ends_)) {}

  Index count() const { return ends_.empty() ? 0 : ends_.back(); }
  View view() const { return {std::ssize(ends_), list_on_gpu_.data(), ends_on_gpu_.data()}; }

 private:
  static std::vector<Index> ends_of(std::span<const Parameter> parameters) {
    std::vector<Index> ends;
    for (const Parameter& each : parameters)
      ends.push_back((ends.empty() ? 0 : ends.back()) + divide_up(each.count, size));
    return ends;
  }

  std::vector<Index> ends_;
  Buffer<Parameter> list_on_gpu_;
  Buffer<Index> ends_on_gpu_;
};

inline void merge_gradients(const MergeGradients& job) {
  for (float* other : job.others) {
    for_each_index(job.count, [other, total = job.total] __device__(Index i) {
      total[i] += other[i];
      other[i] = 0;
    });
  }
}

inline void clip_gradients(const ClipGradients<float>& job) {
  const Chunks<ClipGradients<float>::Gradient> chunks(job.gradients);
  const auto view = chunks.view();
  const Buffer<double> buffer(chunks.count());
  double* squares = buffer.data();
  for_each_row(chunks.count(), chunks.size, [=] __device__(Index number, Team team) {
    const auto chunk = view[number];
    const float* values = chunk.parameter.values + chunk.first;
    const auto sum = team.sum<double>(chunk.count, [&](Index i) { return values[i] * values[i]; });
    if (team.lane == 0) squares[number] = sum;
  });
  fold_rows(
      1, chunks.count(), 0.0, Sum(), [=] __device__(Index, Index number) { return squares[number]; },
      [=] __device__(Index, double total) { *job.norm = std::sqrt(total); });
  for_each_row(chunks.count(), chunks.size, [=] __device__(Index number, Team team) {
    const double length = *job.norm;
    const bool is_finite = std::isfinite(length);
    if (is_finite ? length <= job.max_norm : !job.clears) return;
    const auto chunk = view[number];
    const auto factor = static_cast<float>(job.max_norm / length);
    float* values = chunk.parameter.values + chunk.first;
    for (Index i = team.lane; i < chunk.count; i += team.size) values[i] = is_finite ? values[i] * factor : 0;
  });
}

inline void adam_step(const AdamStep<float>& job) {
  const Chunks<AdamStep<float>::Parameter> chunks(job.parameters);
  const auto view = chunks.view();
  for_each_row(chunks.count(), chunks.size, [=] __device__(Index number, Team team) {
    const auto chunk = view[number];
    const AdamStep<float>::Parameter& p = chunk.parameter;
    const auto debias = [&](double beta) {
      return static_cast<float>(1 - std::pow(beta, static_cast<double>(*job.step)));
    };
    const float first_debias = debias(job.beta1), second_debias = debias(job.beta2);
    const auto rate = static_cast<float>(*job.rate * p.rate_scale);
    for (Index i = chunk.first + team.lane; i < chunk.first + chunk.count; i += team.size) {
      const float m = job.beta1 * p.first_moment[i] + (1 - job.beta1) * p.gradient[i];
      const float v = job.beta2 * p.second_moment[i] + (1 - job.beta2) * p.gradient[i] * p.gradient[i];
      p.values[i] = (1 - rate * p.weight_decay) * p.values[i] -
                    rate / first_debias * m / (std::sqrt(v / second_debias) + job.epsilon);
      p.first_moment[i] = m;
      p.second_moment[i] = v;
      p.gradient[i] = 0;
    }
  });
}

}  // namespace heed::detail::cuda
