#pragma once

namespace heed {

/// How the matrix products of inference are computed. `int8` rounds each row of both factors to 8 bits.
enum class Precision { float32, int8 };

}  // namespace heed
