// The choices that layers offer.
#pragma once

#include <heed/backend/activation.hpp>

namespace heed::nn {

using detail::Activation;

enum class Bias { none, learned };

enum class NormKind {
  layer,  ///< subtracts the mean, divides by the deviation, and has a gain and a bias
  rms,    ///< divides by the root mean square, and has a gain
  layer_without_bias,
};

/// Of a low-rank adapter, whose product is multiplied by `alpha / rank`.
struct LoraOptions {
  int rank = 8;
  float alpha = 16;

  float scale() const { return alpha / static_cast<float>(rank); }
};

}  // namespace heed::nn
