#pragma once

namespace heed::backend {

enum class Activation { relu, swish, gelu, gelu_tanh };

}  // namespace heed::backend
