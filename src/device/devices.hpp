// Choosing a device, and the storage that only the compiled library can make on one.
#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include <heed/backend/storage.hpp>
#include <heed/precision.hpp>
#include <heed/runtime.hpp>

#include "device/cpu/pages.hpp"
#include "device/cpu/quantized_rows.hpp"

namespace heed {

/// By one of the names of `RuntimeOptions::device`; throws UsageError for another.
const detail::Device& find_device(std::string_view name, MatmulPrecision precision = MatmulPrecision::float32);

/// What that device makes of a request: never `fastest`.
MatmulPrecision precision_on(std::string_view device, MatmulPrecision request);

/// A copy that will live long, on the device in use.
std::shared_ptr<detail::Storage> plain_storage(std::span<const float> values);

/// What is known of a matrix's inputs, for rounding it.
struct MatrixInputs {
  bool is_output_layer = false;
  std::vector<Index> outliers{};  ///< whose weights are not rounded
  std::span<const float> mean_squares{};
};

/// A row-major `[out, in]` matrix in the format that the device in use multiplies fastest at this precision.
std::shared_ptr<detail::Storage> packed_storage(const float* weight, Index out, Index in, Precision precision,
                                                Arena& arena, const MatrixInputs& inputs = {});

/// The same for a matrix that is rounded already, which keeps its bits. Null if the device has no such format.
std::shared_ptr<detail::Storage> quantized_storage(const QuantizedRows& rows, Index out, Index in, Arena& arena);

/// The same for a matrix that a training pass goes through: in 16 bits if those hold it exactly, or with `int8` in 8.
std::shared_ptr<detail::Storage> frozen_storage(const float* weight, Index out, Index in, Precision precision);

/// Many zeros that will live long, on the device in use.
std::shared_ptr<detail::Storage> large_zeros(std::size_t bytes);

}  // namespace heed
