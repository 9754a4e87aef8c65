#pragma once

namespace heed::detail {

enum class Activation { relu, swish, gelu, gelu_tanh };

}  // namespace heed::detail
