// The format of a frozen matrix that gradients pass through: its rows in 16 or 8 bits.
#pragma once

#include <memory>

#include <heed/backend/device.hpp>
#include <heed/precision.hpp>

namespace heed {

/// A product widens the matrix and multiplies as training does, so it is quick in either direction but needs many rows.
/// With `int8` the weights are rounded. Otherwise this is null unless bfloat16 or float16 holds them exactly.
std::shared_ptr<const detail::HostMatrix> narrow_rows(const float* weight, Index out, Index in, Precision precision);

/// The CPU's kernel, which shares the rows out among threads.
void unpack_in_shares(const detail::Unpack& job);

}  // namespace heed
