// Kernels that work along rows: sums, softmax and norms.
#pragma once

#include "device/cpu/simd/vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace heed::detail::HWY_NAMESPACE {

inline void sum_rows(const SumRows<float>& given) {
  const SumRows<float> job = given;
  Index i = 0;
  for (; i + 4 <= job.rows; i += 4) {
    const float* x = job.x + i * job.x_stride;
    each_vector(job.columns, [&](auto part) HWY_ATTR {
      const Floats four = (part.get(x) + part.get(x + job.x_stride)) +
                          (part.get(x + 2 * job.x_stride) + part.get(x + 3 * job.x_stride));
      part.put(part.get(job.sums) + four, job.sums);
    });
  }
  for (; i < job.rows; ++i) {
    each_vector(job.columns, [&](auto part) HWY_ATTR {
      part.put(part.get(job.sums) + part.get(job.x + i * job.x_stride), job.sums);
    });
  }
}

HWY_INLINE void softmax_row(const float* x, float* y, Index count) {
  Floats highest = splat(-infinity);
  each_vector(count, [&](auto part) HWY_ATTR { highest = hn::Max(highest, part.get(x, -infinity)); });
  highest = hn::MaxOfLanes(floats, highest);
  Floats mass = splat(0);
  each_vector(count, [&](auto part) HWY_ATTR {
    const Floats weight = exponential(part.get(x, -infinity) - highest);
    mass += weight;
    part.put(weight, y);
  });
  const Floats share = splat(1 / sum_of(mass));
  each_vector(count, [&](auto part) HWY_ATTR { part.put(part.get(y) * share, y); });
}

inline void norm(const Norm<float>& given) {
  const Norm<float> job = given;
  const Index n = job.columns;
  const float each = 1 / static_cast<float>(n);
  // A pass for each moment: a row's are a long chain of waits, which those of the next rows can then fill.
  constexpr Index band = 8;
  for (Index top = 0; top < job.rows; top += band) {
    const Index end = std::min(job.rows, top + band);
    for (Index i = top; i < end; ++i) {
      Floats total = splat(0);
      if (job.bias) each_vector(n, [&](auto part) HWY_ATTR { total += part.get(job.x + i * n); });
      job.moments[2 * i] = sum_of(total) * each;
    }
    for (Index i = top; i < end; ++i) {
      const Floats mean = splat(job.moments[2 * i]);
      Floats squares = splat(0);
      each_vector(n, [&](auto part) HWY_ATTR {
        const Floats centred = part.only(part.get(job.x + i * n) - mean);
        squares = hn::MulAdd(centred, centred, squares);
      });
      job.moments[2 * i + 1] = 1 / std::sqrt(sum_of(squares) * each + job.epsilon);
    }
    for (Index i = top; i < end; ++i) {
      const Floats mean = splat(job.moments[2 * i]), scale = splat(job.moments[2 * i + 1]);
      each_vector(n, [&](auto part) HWY_ATTR {
        const Floats normal = (part.get(job.x + i * n) - mean) * scale;
        part.put(hn::MulAdd(normal, part.get(job.gain), job.bias ? part.get(job.bias) : splat(0)), job.y + i * n);
      });
    }
  }
}

HWY_INLINE void add_gain_gradients(const NormBackward<float>& job, auto part, Floats incoming, Floats normal) {
  part.put(hn::MulAdd(incoming, normal, part.get(job.d_gain)), job.d_gain);
  if (job.d_bias) part.put(incoming + part.get(job.d_bias), job.d_bias);
}

/// The gradients of `count` gains and biases, from the job's first column on.
inline void norm_gains_backward(const NormBackward<float> job, Index count) {
  for (Index i = 0; i < job.rows; ++i) {
    const Floats mean = splat(job.moments[2 * i]), scale = splat(job.moments[2 * i + 1]);
    each_vector(count, [&](auto part) HWY_ATTR {
      add_gain_gradients(job, part, part.get(job.dy + i * job.columns),
                         (part.get(job.x + i * job.columns) - mean) * scale);
    });
  }
}

inline void norm_backward(const NormBackward<float>& given, bool with_gains) {
  const NormBackward<float> job = given;
  const Index n = job.columns;
  const float each = 1 / static_cast<float>(n);
  for (Index i = 0; i < job.rows; ++i) {
    const float *x = job.x + i * n, *dy = job.dy + i * n;
    float* dx = job.dx + i * n;
    const Floats mean = splat(job.moments[2 * i]), scale = splat(job.moments[2 * i + 1]);
    Floats shift = splat(0), stretch = splat(0);
    each_vector(n, [&](auto part) HWY_ATTR {
      const Floats normal = (part.get(x) - mean) * scale, incoming = part.get(dy);
      const Floats scaled = incoming * part.get(job.gain);
      shift += scaled;
      stretch = hn::MulAdd(scaled, normal, stretch);
      if (with_gains) add_gain_gradients(job, part, incoming, normal);
    });
    shift = splat(job.d_bias ? sum_of(shift) * each : 0);
    stretch = splat(sum_of(stretch) * each) * scale;
    each_vector(n, [&](auto part) HWY_ATTR {
      const Floats change =
          hn::NegMulAdd(part.get(x) - mean, stretch, hn::MulSub(part.get(dy), part.get(job.gain), shift));
      part.put(hn::MulAdd(change, scale, job.accumulate ? part.get(dx) : splat(0)), dx);
    });
  }
}

}  // namespace heed::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
