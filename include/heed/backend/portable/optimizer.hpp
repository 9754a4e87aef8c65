// The portable kernels of an update. They cut the parameters into the same chunks for any number of threads, so that
// every sum keeps its order.
#pragma once

#include <numeric>
#include <vector>

#include <heed/backend/buffer_pool.hpp>
#include <heed/backend/portable/loop.hpp>
#include <heed/backend/xtensor.hpp>

namespace heed::detail {

/// A stretch of one parameter.
struct Chunk {
  std::size_t parameter = 0;
  Index first = 0, count = 0;
};

template <class Parameter>
std::vector<Chunk> chunks_of(std::span<const Parameter> parameters) {
  constexpr Index most = 16 * 1024;
  std::vector<Chunk> chunks;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    const Index count = parameters[i].count;
    for (Index at = 0; at < count; at += most) chunks.push_back({i, at, std::min(most, count - at)});
  }
  return chunks;
}

/// Calls `work(chunk, number)` for each; a thread takes a run of neighbours.
template <class Work>
void for_each_chunk(const std::vector<Chunk>& chunks, const Work& work) {
  constexpr Index run = 16;
  const Index count = std::ssize(chunks);
  parallel_for((count + run - 1) / run, [&](Index index) {
    for (Index i = index * run; i < std::min(count, (index + 1) * run); ++i) work(chunks[i], i);
  });
}

/// `AdamStep` for one chunk, with its scalars read.
template <class T>
struct AdamChunk {
  Index count = 0;
  T *values = nullptr, *gradient = nullptr, *first_moment = nullptr, *second_moment = nullptr;
  T rate = 0, beta1 = 0, beta2 = 0, epsilon = 0, weight_decay = 0;
  Index step = 1;
};

/// What is done to one chunk. The tuned kernels bring their own.
struct PortableChunks {
  static void merge(const MergeGradients& job) {
    for (float* other : job.others) {
      for (Index i = 0; i < job.count; ++i) job.total[i] += std::exchange(other[i], 0.0F);
    }
  }

  template <class T>
  static double sum_squares(const T* x, Index count) {
    double sum = 0;
    for (Index i = 0; i < count; ++i) sum += x[i] * x[i];
    return sum;
  }

  template <class T>
  static void adam(const AdamChunk<T>& job) {
    const auto first_debias = static_cast<T>(1 - std::pow(job.beta1, job.step));
    const auto second_debias = static_cast<T>(1 - std::pow(job.beta2, job.step));
    auto values = xt_row(job.values, job.count), gradient = xt_row(job.gradient, job.count);
    auto m = xt_row(job.first_moment, job.count), v = xt_row(job.second_moment, job.count);
    xt::noalias(m) = job.beta1 * m + (1 - job.beta1) * gradient;
    xt::noalias(v) = job.beta2 * v + (1 - job.beta2) * gradient * gradient;
    xt::noalias(values) = (1 - job.rate * job.weight_decay) * values -
                          job.rate / first_debias * m / (xt::sqrt(v / second_debias) + job.epsilon);
    gradient.fill(0);
  }
};

template <class Chunks = PortableChunks>
void portable(const MergeGradients& job) {
  constexpr Index chunk = 64 * 1024;
  parallel_for((job.count + chunk - 1) / chunk, [&](Index i) {
    PoolVector<float*> others;
    for (float* other : job.others) others.push_back(other + i * chunk);
    Chunks::merge({std::min(chunk, job.count - i * chunk), job.total + i * chunk, others});
  });
}

template <class Chunks = PortableChunks, class T>
void portable(const ClipGradients<T>& job) {
  const std::vector<Chunk> chunks = chunks_of(job.gradients);
  const auto start_of = [&](const Chunk& chunk) { return job.gradients[chunk.parameter].values + chunk.first; };
  std::vector<double> squares(chunks.size());
  for_each_chunk(chunks,
                 [&](const Chunk& chunk, Index i) { squares[i] = Chunks::sum_squares(start_of(chunk), chunk.count); });
  const double norm = std::sqrt(std::accumulate(squares.begin(), squares.end(), 0.0));
  *job.norm = norm;
  if (std::isfinite(norm) ? norm <= job.max_norm : !job.clears) return;
  for_each_chunk(chunks, [&](const Chunk& chunk, Index) {
    if (!std::isfinite(norm)) return void(std::fill_n(start_of(chunk), chunk.count, T{0}));
    const auto scale = [factor = T(job.max_norm / norm)](T& gradient) { gradient *= factor; };
    visit_run(scale, chunk.count, Run<T>{start_of(chunk), 1});
  });
}

template <class Chunks = PortableChunks, class T>
void portable(const AdamStep<T>& job) {
  for_each_chunk(chunks_of(job.parameters), [&](const Chunk& chunk, Index) {
    const auto& parameter = job.parameters[chunk.parameter];
    const Index at = chunk.first;
    Chunks::adam(AdamChunk<T>{chunk.count, parameter.values + at, parameter.gradient + at, parameter.first_moment + at,
                              parameter.second_moment + at, T(*job.rate * parameter.rate_scale), job.beta1, job.beta2,
                              job.epsilon, parameter.weight_decay, *job.step});
  });
}

}  // namespace heed::detail
