// The choices that layers offer.
#pragma once

#include <heed/backend/activation.hpp>

namespace heed::nn {

using detail::Activation;

enum class Bias { none, learned };

enum class NormKind {
  layer,  ///< subtracts the mean, divides by the deviation, and has a gain and a bias
  rms,    ///< divides by the root mean square, and has a gain
};

}  // namespace heed::nn
