// An output layer's product, softmax and loss as one step, which never holds all the logits.
#pragma once

#include <heed/backend/portable_output.hpp>
#include <heed/nn/affine.hpp>

namespace heed::detail {

/// What is left of each row of logits once they have streamed by.
template <class T>
struct LogitSummary {
  PoolVector<T> log_sum_exp;  ///< the logarithm of the softmax's denominator
  PoolVector<T> best;
  PoolVector<std::int32_t> best_class;
};

/// Computes the logits of `rows` dense rows in stretches that stay in cache, and keeps the `count` best of each row.
/// `visit(row, first, logits)` sees each stretch.
template <class T, class Visit>
LogitSummary<T> scan_logits(const Affine<T>& layer, const T* x, Index rows, Index count, const Visit& visit) {
  constexpr Index stretch = 8 * PackedMatrix::column_step;
  constexpr Index most_rows = 128;
  constexpr T lowest = std::numeric_limits<T>::lowest();
  LogitSummary<T> summary{PoolVector<T>(rows, 0), PoolVector<T>(rows * count, -std::numeric_limits<T>::infinity()),
                          PoolVector<std::int32_t>(rows * count, 0)};
  PoolVector<T> highest(rows, lowest);
  const Scratch<T> logits(most_rows * stretch);
  for (Index top = 0; top < rows; top += most_rows) {
    const Index height = std::min(most_rows, rows - top);
    // Few rows take several stretches in one product. The scan's stretches stay the same, and so does its rounding.
    const Index reach = most_rows / height * stretch;
    for (Index first = 0; first < layer.outputs(); first += reach) {
      const Index width = std::min(reach, layer.outputs() - first);
      layer.compute(x + top * layer.inputs(), height, first, width, logits.data());
      for (Index row = top; row < top + height; ++row) {
        const std::span<const T> line(logits.data() + (row - top) * width, width);
        visit(row, first, line);
        for (Index at = 0; at < width; at += stretch) {
          launch(ScanLogits<T>{std::min(stretch, width - at), first + at, &line[at], &highest[row],
                               &summary.log_sum_exp[row], count, summary.best.data() + row * count,
                               summary.best_class.data() + row * count});
        }
      }
    }
  }
  for (Index row = 0; row < rows; ++row) summary.log_sum_exp[row] = highest[row] + std::log(summary.log_sum_exp[row]);
  return summary;
}

/// Returns the summed loss, and carries `scale` times its gradient back to the leaves.
template <class T>
double cross_entropy_backward(const Affine<T>& layer, const Traced<T>& x, const Array<std::int32_t>& targets,
                              T smoothing, T scale, T r_drop) {
  const Traced<T>& weight = layer.weight.values;
  if (!weight.node || !recording) throw Error("backward_loss: the layer keeps no gradient, or NoGrad is in force");
  const std::span<const std::int32_t> all(targets.data(), targets.layout.elements());
  if (r_drop != 0 && !std::ranges::equal(all.first(all.size() / 2), all.subspan(all.size() / 2)))
    throw UsageError("backward_loss: for R-Drop, the second half of the batch must repeat the targets of the first");
  const Array<T> dx = gradient_or_spare(x.sink(), x.value.sizes());
  double loss = 0;
  launch(CrossEntropy<T>{targets.layout.elements(), layer.inputs(), layer.outputs(), x.value.data(),
                         weight.value.data(), data_or_null(layer.bias.value), targets.data(), smoothing, scale,
                         dx.data(), weight.sink().zeroed().data(),
                         layer.bias ? layer.bias.sink().zeroed().data() : nullptr, &loss, r_drop});
  backpropagate({x.node.get()});
  return loss;
}

}  // namespace heed::detail
