#pragma once

namespace heed {

/// How the matrix products of inference are computed. `int8` rounds both factors to 8 bits. `int4` rounds the weights
/// to 4, and the output layer's to 6; on a GPU it is `int8`.
enum class Precision { float32, int8, int4 };

}  // namespace heed
