// Kernels that work an element at a time: activations, dropout and the optimizer.
#pragma once

#include <heed/backend/portable/optimizer.hpp>
#include <heed/backend/portable/rows.hpp>

#include "device/cpu/simd/vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace heed::detail::HWY_NAMESPACE {

/// Every activation is x times a gate.
struct Gate {
  Floats open, slope;
};

HWY_INLINE Gate sigmoid_gate(Floats u, Floats du) {
  const Floats open = splat(1) / (splat(1) + exponential(hn::Min(hn::Neg(u), splat(87))));
  return {open, open * (splat(1) - open) * du};
}

template <Activation Function>
HWY_INLINE Gate gate_of(Floats x) {
  if constexpr (Function == Activation::relu) {
    return {hn::IfThenElseZero(x > splat(0), splat(1)), splat(0)};
  } else if constexpr (Function == Activation::swish) {
    return sigmoid_gate(x, splat(1));
  } else if constexpr (Function == Activation::gelu_tanh) {
    const Floats c = splat(1.59576912F), cubic = splat(0.044715F) * x * x;
    return sigmoid_gate(c * hn::MulAdd(cubic, x, x), c * hn::MulAdd(cubic, splat(3), splat(1)));
  } else {
    // The normal distribution's tail, by formula 26.2.17 of Abramowitz and Stegun, to within 7.5e-8.
    const Floats density = exponential(x * x * splat(-0.5F)) * splat(0.39894228F);
    const Floats t = splat(1) / hn::MulAdd(hn::Abs(x), splat(0.2316419F), splat(1));
    Floats series = splat(1.330274429F);
    HEED_UNROLL
    for (const float term : {-1.821255978F, 1.781477937F, -0.356563782F, 0.319381530F})
      series = hn::MulAdd(series, t, splat(term));
    const Floats tail = density * series * t;
    return {hn::IfThenElse(x < splat(0), tail, splat(1) - tail), density};
  }
}

template <Activation Function>
void activate_with(const Activate<float> job) {
  if (job.dy != nullptr) {
    return each_vector(job.count, [&](auto part) HWY_ATTR {
      const Floats slope = Function == Activation::relu ? gate_of<Function>(part.get(job.x)).open : part.get(job.x);
      part.put(hn::MulAdd(slope, part.get(job.dy), job.base ? part.get(job.base) : splat(0)), job.y);
    });
  }
  each_vector(job.count, [&](auto part) HWY_ATTR {
    const Floats x = part.get(job.x);
    const Gate gate = gate_of<Function>(x);
    const Floats factor = job.gate ? part.get(job.gate) : splat(1);
    part.put(x * gate.open * factor, job.y);
    if (job.slopes) part.put(hn::MulAdd(x, gate.slope, gate.open) * factor, job.slopes);
    if (job.ungated) part.put(x * gate.open, job.ungated);
  });
}

inline void activate(const Activate<float>& job) {
  switch (job.function) {
    case Activation::relu:
      return activate_with<Activation::relu>(job);
    case Activation::swish:
      return activate_with<Activation::swish>(job);
    case Activation::gelu:
      return activate_with<Activation::gelu>(job);
    case Activation::gelu_tanh:
      return activate_with<Activation::gelu_tanh>(job);
  }
}

/// Applies dropout to a vector whose lanes are the elements `offsets` + `at` of a job.
class DropoutMask {
 public:
  DropoutMask(const DropoutStrip<float>& job, Ints offsets)
      : job_(job), counters_(hn::BitCast(words, offsets) + word(job.key + job.first)) {}

  HWY_INLINE Floats operator()(Floats x, Index at) const {
    auto bits = counters_ + word(at);
    bits = (bits ^ hn::ShiftRight<16>(bits)) * word(job_.first_multiplier) + word(job_.key >> 32);
    bits = (bits ^ hn::ShiftRight<15>(bits)) * word(job_.second_multiplier);
    return hn::IfThenZeroElse(hn::RebindMask(floats, bits < word(threshold_)), x * splat(boost_));
  }

 private:
  static constexpr hn::ScalableTag<std::uint32_t> words{};
  using Words = hn::Vec<decltype(words)>;
  static HWY_INLINE Words word(std::uint64_t value) { return hn::Set(words, static_cast<std::uint32_t>(value)); }

  DropoutStrip<float> job_;
  Words counters_;
  std::uint32_t threshold_ = job_.threshold();
  float boost_ = 1 / (1 - job_.rate);
};

inline void dropout(const DropoutStrip<float>& given) {
  const DropoutStrip<float> job = given;
  const auto base = [&](auto part) HWY_ATTR { return job.base ? part.get(job.base) : splat(0); };
  if (job.rate == 0)
    return each_vector(job.count, [&](auto part) HWY_ATTR { part.put(base(part) + part.get(job.x), job.y); });
  const DropoutMask dropped(job, hn::Iota(ints, 0));
  each_vector(job.count, [&](auto part) HWY_ATTR { part.put(base(part) + dropped(part.get(job.x), part.at), job.y); });
}

inline void merge_gradients(const MergeGradients& given) {
  const MergeGradients job = given;
  each_vector(job.count, [&](auto part) HWY_ATTR {
    Floats total = part.get(job.total);
    for (float* other : job.others) {
      total += part.get(other);
      part.put(splat(0), other);
    }
    part.put(total, job.total);
  });
}

inline double sum_squares(const float* x, Index count) {
  Floats squares = splat(0);
  each_vector(count, [&](auto part) HWY_ATTR { squares = hn::MulAdd(part.get(x), part.get(x), squares); });
  return sum_of(squares);
}

inline void adam_step(const AdamChunk<float>& given) {
  const AdamChunk<float> job = given;
  const Floats rate = splat(job.rate / static_cast<float>(1 - std::pow(job.beta1, job.step)));
  const Floats debias = splat(static_cast<float>(1 / (1 - std::pow(job.beta2, job.step))));
  const Floats kept = splat(1 - job.rate * job.weight_decay);
  each_vector(job.count, [&](auto part) HWY_ATTR {
    const Floats g = part.get(job.gradient);
    const Floats m = hn::MulAdd(splat(job.beta1), part.get(job.first_moment), splat(1 - job.beta1) * g);
    const Floats v = hn::MulAdd(splat(job.beta2), part.get(job.second_moment), splat(1 - job.beta2) * g * g);
    part.put(splat(0), job.gradient);
    part.put(m, job.first_moment);
    part.put(v, job.second_moment);
    part.put(hn::MulSub(part.get(job.values), kept, rate * m / (hn::Sqrt(v * debias) + splat(job.epsilon))),
             job.values);
  });
}

}  // namespace heed::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
