// The scan of logits for decoding.
#pragma once

#include <heed/backend/portable/output.hpp>

#include "device/cpu/simd/vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace heed::detail::HWY_NAMESPACE {

inline void scan_logits(const LogitStrip<float>& given) {
  const LogitStrip<float> job = given;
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

}  // namespace heed::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
