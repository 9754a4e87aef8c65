// The output layer: its loss for training, and the scan of its logits for decoding.
#pragma once

#include "kernels/simd/gemm.hpp"

HWY_BEFORE_NAMESPACE();
namespace heed::detail::HWY_NAMESPACE {

inline void scan_logits(const ScanLogits<float>& given) {
  const ScanLogits<float> job = given;
  Floats highest = splat(*job.highest);
  Floats other = splat(-infinity);
  each_vector(job.columns, [&](auto part) HWY_ATTR {
    // Two chains, each waiting for every other vector.
    other = hn::Max(other, part.get(job.logits, -infinity));
    std::swap(highest, other);
  });
  highest = hn::MaxOfLanes(floats, hn::Max(highest, other));
  Floats mass = splat(0);
  Floats bar = splat(job.count > 0 ? job.best[job.count - 1] : infinity);
  each_vector(job.columns, [&](auto part) HWY_ATTR {
    const Floats logits = part.get(job.logits, -infinity);
    mass += exponential(logits - highest);
    if (HWY_LIKELY(hn::AllFalse(floats, logits > bar))) return;
    for (Index j = part.at; j < std::min(job.columns, part.at + lanes); ++j) {
      if (job.logits[j] > job.best[job.count - 1]) job.insert(job.logits[j], j);
    }
    bar = splat(job.best[job.count - 1]);
  });
  *job.mass = *job.mass * hn::GetLane(exponential(splat(*job.highest) - highest)) + sum_of(mass);
  *job.highest = hn::GetLane(highest);
}

/// The loss of a block of tokens. Logits are `class token`, so the weights need no packing, each chunk of classes is
/// worked on while it is in cache, and a sum over classes is a sum of whole vectors.
class LossBlock {
 public:
  static constexpr Index chunk = 32 * tile_rows;

  LossBlock(const CrossEntropy<float>& job, std::span<const Index> rows)
      : job_(job),
        rows_(rows),
        tokens_(std::ssize(rows)),
        padded_(round_up(tokens_, lanes)),
        stride_(odd_lines(padded_)),
        x_(padded_ * job.width),
        weights_(job.classes * padded_),
        peaks_(parts_of(job.classes, chunk) * padded_),
        highest_(padded_, lowest),
        mass_(padded_, 0),
        totals_(padded_, 0) {
    for (Index t = 0; t < padded_; ++t)
      std::copy_n(job.x + rows[std::min(t, tokens_ - 1)] * job.width, job.width, x_.data() + t * job.width);
  }

  /// Leaves exp(logit - the greatest so far) in `weights_`.
  void forward() {
    const Scratch<float> memory(Panels::floats_for(job_.width, padded_)), logits(chunk * stride_);
    const Panels x(Matrix<float>{x_.data(), job_.width}.transposed(), job_.width, padded_, memory.data());
    double loss = 0;
    for (Index first = 0; first < job_.classes; first += chunk) {
      const Index count = std::min(chunk, job_.classes - first);
      x.multiply(
          {count, padded_, job_.width, {job_.weight + first * job_.width, job_.width}, {}, logits.data(), stride_});
      float* peak = peaks_.data() + first / chunk * padded_;
      find_peaks(first, count, logits.data(), peak);
      for_targets(first, count, [&](Index place) { loss -= (1 - job_.smoothing) * logits.data()[place]; });
      exponentiate(first, count, logits.data(), peak);
    }
    for (Index t = 0; t < tokens_; ++t)
      loss += highest_[t] + std::log(mass_[t]) - job_.smoothing * totals_[t] / static_cast<float>(job_.classes);
    *job_.loss += loss;
  }

  void backward() {
    const Index width = job_.width;
    const Scratch<float> memory(Panels::floats_for(tokens_, width)), gradient(chunk * stride_), dx(tokens_ * width);
    const Panels x({x_.data(), width}, tokens_, width, memory.data());
    const Matrix<float> d_logits{gradient.data(), stride_};
    for (Index first = 0; first < job_.classes; first += chunk) {
      const Index count = std::min(chunk, job_.classes - first);
      probabilities(first, count, gradient.data());
      for_targets(first, count, [&](Index place) { gradient.data()[place] -= job_.scale * (1 - job_.smoothing); });
      x.multiply({count, width, tokens_, d_logits, {}, job_.d_weight + first * width, width, true});
      gemm({tokens_,
            width,
            count,
            d_logits.transposed(),
            {job_.weight + first * width, width},
            dx.data(),
            width,
            first > 0});
      for (Index c = 0; job_.d_bias && c < count; ++c) {
        Floats total = splat(0);
        each_vector(tokens_, [&](auto part) HWY_ATTR { total += part.get(&d_logits(c, 0)); });
        job_.d_bias[first + c] += sum_of(total);
      }
    }
    for (Index t = 0; t < tokens_; ++t) {
      float* to = job_.dx + rows_[t] * width;
      each_vector(width, [&](auto part) HWY_ATTR { part.put(part.get(to) + part.get(dx.data() + t * width), to); });
    }
  }

 private:
  template <class Visit>
  void for_targets(Index first, Index count, const Visit& visit) const {
    for (Index t = 0; t < tokens_; ++t) {
      const Index c = job_.targets[rows_[t]] - first;
      if (c >= 0 && c < count) visit(c * stride_ + t);
    }
  }

  void find_peaks(Index first, Index count, float* logits, float* peak) {
    const Index stride = stride_;
    const float* bias = job_.bias ? job_.bias + first : nullptr;
    for (Index t = 0; t < padded_; t += lanes) {
      Floats highest = load(&highest_[t]), total = splat(0);
      for (Index c = 0; c < count; ++c) {
        Floats logit = load(logits + c * stride + t);
        if (bias) store(logit += splat(bias[c]), logits + c * stride + t);
        highest = hn::Max(highest, logit);
        total += logit;
      }
      store(load(&mass_[t]) * exponential(load(&highest_[t]) - highest), &mass_[t]);
      store(load(&totals_[t]) + total, &totals_[t]);
      store(highest, &highest_[t]);
      store(highest, peak + t);
    }
  }

  void exponentiate(Index first, Index count, const float* logits, const float* peak) {
    const Index padded = padded_;
    float* mass = mass_.data();
    float* to = weights_.data() + first * padded;
    for (Index c = 0; c < count; ++c, logits += stride_, to += padded) {
      for (Index t = 0; t < padded; t += lanes) {
        const Floats weight = exponential(load(logits + t) - load(peak + t));
        store(weight, to + t);
        store(load(mass + t) + weight, mass + t);
      }
    }
  }

  /// The scaled probabilities, less the smoothing.
  void probabilities(Index first, Index count, float* to) const {
    const Index padded = padded_;
    float* factor = peaks_.data() + first / chunk * padded;
    for (Index t = 0; t < padded; t += lanes) {
      store(exponential(load(factor + t) - load(&highest_[t])) * splat(job_.scale) / load(&mass_[t]), factor + t);
    }
    const Floats floor = splat(job_.scale * job_.smoothing / static_cast<float>(job_.classes));
    const float* from = weights_.data() + first * padded;
    for (Index c = 0; c < count; ++c, from += padded, to += stride_) {
      for (Index t = 0; t < padded; t += lanes) store(hn::MulSub(load(from + t), load(factor + t), floor), to + t);
    }
  }

  const CrossEntropy<float> job_;
  std::span<const Index> rows_;
  Index tokens_, padded_, stride_;
  Scratch<float> x_, weights_, peaks_;
  PoolVector<float> highest_, mass_, totals_;
};

inline void cross_entropy(const CrossEntropy<float>& job) {
  PoolVector<Index> rows;
  rows.reserve(job.rows);
  for (Index row = 0; row < job.rows; ++row) {
    if (job.targets[row] >= 0) rows.push_back(row);
  }
  // A block's logits fit the largest buffer that the pool keeps.
  const Index most = std::clamp<Index>((Index{16} << 20) / job.classes - 2 * line_floats, 64, 320);
  const Index step = round_up(even_part(std::ssize(rows), most), lanes);
  for (Index first = 0; first < std::ssize(rows); first += step) {
    LossBlock block(job, std::span(rows).subspan(first, std::min(step, std::ssize(rows) - first)));
    block.forward();
    block.backward();
  }
}

}  // namespace heed::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
