// The output layer, its softmax and its loss, forward and back.
#pragma once

#include <numeric>

#include <heed/backend/portable/output.hpp>

#include "device/cpu/simd/gemm.hpp"
#include "device/cpu/simd/rows.hpp"

HWY_BEFORE_NAMESPACE();
namespace heed::detail::HWY_NAMESPACE {

/// The loss of a block of tokens. It keeps `odds` = exp(logit - a reference) as `class token`, so the weights need no
/// packing and a sum over classes is a sum of whole vectors. The gradient of the logits is odds × a factor for each
/// token - a constant - a spike at the target. It is never formed: the factor goes onto the other side of each product,
/// the spike into `odds`, and the constant is an outer product of sums.
template <class Format>
class LossBlock {
 public:
  LossBlock(const CrossEntropy<float>& job, std::span<const Index> rows)
      : job_(job),
        rows_(rows),
        tokens_(std::ssize(rows)),
        padded_(round_up(tokens_, lanes)),
        stride_(odd_lines(padded_)),
        group_size_(round_up(parts_of(job.classes, most_groups), chunk)),
        groups_(parts_of(job.classes, group_size_)),
        x_(padded_ * job.width),
        odds_(job.classes * stride_),
        references_(padded_),
        mass_(padded_),
        weight_sum_(job.width) {
    for (Index t = 0; t < padded_; ++t) {
      const Index row = rows[std::min(t, tokens_ - 1)];
      std::copy_n(job.x + row * job.width, job.width, x(t));
      references_[t] = logit(t, job.targets[row]);
    }
  }

  void forward() {
    // The target's own logit is a reference that is known beforehand. In the rare case that it lies far below
    // another, the pass is repeated with the greatest.
    find_odds();
    bool again = false;
    for (Index t = 0; t < padded_; ++t) {
      if (!(mass_[t] > most_mass)) continue;
      for (Index c = 0; c < job_.classes; ++c) references_[t] = std::max(references_[t], logit(t, c));
      again = true;
    }
    if (again) find_odds();
    const float bias_sum = job_.bias ? std::accumulate(job_.bias, job_.bias + job_.classes, 0.0F) : 0;
    for (Index t = 0; t < tokens_; ++t) {
      const double mean_logit = (dot(x(t), weight_sum_.data()) + bias_sum) / static_cast<double>(job_.classes);
      const double expected = (1.0 - job_.smoothing) * logit(t, job_.targets[rows_[t]]) + job_.smoothing * mean_logit;
      *job_.loss += references_[t] - expected + std::log(mass_[t]);
    }
  }

  void backward() {
    const Index width = job_.width;
    const float constant = job_.scale * job_.smoothing / static_cast<float>(job_.classes);
    PoolVector<float> factors(padded_), x_sum(width);
    sum_rows({tokens_, width, x(0), width, x_sum.data()});
    for (float& sum : x_sum) sum *= -constant;
    if (job_.r_drop != 0) add_r_drop();
    for (Index t = 0; t < tokens_; ++t) {
      factors[t] = job_.scale / mass_[t];
      odds_.data()[job_.targets[rows_[t]] * stride_ + t] -= (1 - job_.smoothing) * mass_[t];
    }
    // Tokens whose odds share a scale need them to be alike in size, so there the factors go onto the odds.
    PoolVector<float> on_odds(Format::scale_rows > 0 ? padded_ : 0, 1.0F);
    if (!on_odds.empty()) factors.swap(on_odds);
    for (Index t = 0; on_odds.empty() && t < tokens_; ++t)
      each_vector(width, [&](auto part) HWY_ATTR { part.put(part.get(x(t)) * splat(factors[t]), x(t)); });

    const Scratch<float> memory(Panels<Format>::floats_for(tokens_, width)), dx(groups_ * tokens_ * width);
    const Panels<Format> scaled({x(0), width}, tokens_, width, memory.data());
    each_chunk([&](Index group, Index first, Index count) HWY_ATTR {
      const Matrix<float> odds{odds_.data() + first * stride_, stride_};
      for (Index c = first; !on_odds.empty() && c < first + count; ++c) {
        float* row = odds_.data() + c * stride_;
        for (Index t = 0; t < padded_; t += lanes) store(load(row + t) * load(&on_odds[t]), row + t);
      }
      const float* weight = job_.weight + first * width;
      if (job_.d_weight) {
        scaled.multiply({count, width, tokens_, odds, {}, job_.d_weight + first * width, width, true, x_sum.data()}, 0,
                        {weight, count * width});
      }
      gemm<Format>({tokens_,
                    width,
                    count,
                    odds.transposed(),
                    {weight, width},
                    dx.data() + group * tokens_ * width,
                    width,
                    first > group * group_size_},
                   {odds.from(count, 0).data, count * stride_});
      for (Index c = 0; job_.d_bias && c < count; ++c) {
        Floats total = splat(0);
        each_vector(tokens_, [&](auto part) HWY_ATTR { total += part.get(&odds(c, 0)) * part.get(factors.data()); });
        job_.d_bias[first + c] += sum_of(total) - constant * static_cast<float>(tokens_);
      }
    });
    sum_rows({groups_ - 1, tokens_ * width, dx.data() + tokens_ * width, tokens_ * width, dx.data()});
    for (Index t = 0; t < tokens_; ++t) {
      float* to = job_.dx + rows_[t] * width;
      each_vector(width, [&](auto part) HWY_ATTR {
        const Floats own = part.get(dx.data() + t * width) * splat(factors[t]);
        part.put(part.get(to) + hn::NegMulAdd(splat(constant), part.get(weight_sum_.data()), own), to);
      });
    }
  }

 private:
  static constexpr Index chunk = 24 * tile_rows;
  static constexpr Index most_groups = 10;
  static constexpr float most_exponent = 60;
  static constexpr float most_mass = 1e18F;

  float* x(Index t) const { return x_.data() + t * job_.width; }

  /// Calls `work(group, first, count)` for each chunk of classes. Groups of chunks may run on different threads, so
  /// each keeps sums of its own.
  template <class Work>
  void each_chunk(const Work& work) const {
    share_tasks(groups_, [&](Index group) HWY_ATTR {
      const Index end = std::min(job_.classes, (group + 1) * group_size_);
      for (Index first = group * group_size_; first < end; first += chunk)
        work(group, first, std::min(chunk, end - first));
    });
  }

  /// Moves each token's odds away from those of its other pass, which is in the next lane. Their sum stays the same.
  void add_r_drop() {
    PoolVector<float> shares(padded_);
    for (Index t = 0; t < padded_; ++t) shares[t] = job_.r_drop * mass_[t] / mass_[t ^ 1];
    each_chunk([&](Index, Index first, Index count) HWY_ATTR {
      const Floats own = splat(1 + job_.r_drop);
      const Index padded = padded_;
      for (Index c = first; c < first + count; ++c) {
        float* row = odds_.data() + c * stride_;
        for (Index t = 0; t < padded; t += lanes) {
          const Floats odds = load(row + t);
          store(hn::NegMulAdd(load(&shares[t]), hn::Reverse2(hn::DFromV<Floats>(), odds), own * odds), row + t);
        }
      }
    });
  }

  float dot(const float* a, const float* b) const {
    Floats total = splat(0);
    each_vector(job_.width, [&](auto part) HWY_ATTR { total = hn::MulAdd(part.get(a), part.get(b), total); });
    return sum_of(total);
  }

  float logit(Index t, Index c) const {
    return dot(x(t), job_.weight + c * job_.width) + (job_.bias ? job_.bias[c] : 0);
  }

  void find_odds() {
    const Index width = job_.width, padded = padded_, stride = stride_;
    const Scratch<float> memory(Panels<Format>::floats_for(width, padded));
    const Panels<Format> inputs(Matrix<float>{x(0), width}.transposed(), width, padded, memory.data());
    PoolVector<float> shifts(padded);
    std::transform(references_.begin(), references_.end(), shifts.begin(), std::negate());
    PoolVector<float> masses(groups_ * stride), weight_sums(groups_ * width);
    each_chunk([&](Index group, Index first, Index count) HWY_ATTR {
      const float* weight = job_.weight + first * width;
      float* odds = odds_.data() + first * stride;
      inputs.multiply({count, padded, width, {weight, width}, {}, odds, stride, false, shifts.data()}, 0,
                      {weight + count * width, count * width});
      sum_rows({count, width, weight, width, &weight_sums[group * width]});
      // A chunk is summed apart, so that small terms are not lost beside a large total.
      PoolVector<float> sums(padded);
      float* sum = sums.data();
      for (Index c = 0; c < count; ++c, odds += stride) {
        const Floats bias = splat(job_.bias ? job_.bias[first + c] : 0);
        for (Index t = 0; t < padded; t += lanes) {
          const Floats value = exponential(hn::Min(splat(most_exponent), load(odds + t) + bias));
          store(value, odds + t);
          store(load(sum + t) + value, sum + t);
        }
      }
      sum_rows({1, padded, sum, padded, &masses[group * stride]});
    });
    std::fill(mass_.begin(), mass_.end(), 0.0F);
    std::fill(weight_sum_.begin(), weight_sum_.end(), 0.0F);
    sum_rows({groups_, padded, masses.data(), stride, mass_.data()});
    sum_rows({groups_, width, weight_sums.data(), width, weight_sum_.data()});
  }

  const CrossEntropy<float> job_;
  std::span<const Index> rows_;
  Index tokens_, padded_, stride_, group_size_, groups_;
  Scratch<float> x_, odds_;
  PoolVector<float> references_, mass_, weight_sum_;
};

template <class Format>
void cross_entropy(const CrossEntropy<float>& job) {
  if (job.cap > 0) return portable(job);
  check_targets(job);
  PoolVector<Index> rows;
  rows.reserve(job.rows);
  const Index distinct = job.r_drop != 0 ? job.rows / 2 : job.rows;
  for (Index row = 0; row < distinct; ++row) {
    for (Index pass = row; pass < job.rows && job.targets[row] >= 0; pass += distinct) rows.push_back(pass);
  }
  // A block's logits fit the largest buffer that the pool keeps.
  const Index most = std::clamp<Index>((Index{16} << 20) / job.classes - 2 * line_floats, 64, 320);
  const Index step = round_up(even_part(std::ssize(rows), most), lanes);
  for (Index first = 0; first < std::ssize(rows); first += step) {
    LossBlock<Format> block(job, std::span(rows).subspan(first, std::min(step, std::ssize(rows) - first)));
    block.forward();
    block.backward();
  }
}

}  // namespace heed::detail::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
