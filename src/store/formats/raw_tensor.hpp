// A tensor as a file holds it, and its conversion to floats.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/stored_model.hpp"
#include "support/files.hpp"

namespace heed {

enum class DType { f64, f32, f16, bf16, i64, i32, i16, i8, u64, u32, u16, u8, boolean };

/// The name that safetensors gives the type, such as `F32`.
std::string_view dtype_name(DType type);
std::optional<DType> dtype_named(std::string_view name);
std::size_t dtype_size(DType type);

using Dimensions = std::vector<std::int64_t>;

/// Throws Error if a size is negative, the product is past 2^56, or there are more than 32 sizes.
std::size_t element_count(const Dimensions& shape);

/// As `[2, 3]`.
std::string shape_text(const Dimensions& shape);

struct RawTensor {
  DType type = DType::f32;
  Dimensions shape;
  /// Gives the row-major bytes, which need not be aligned. Letting go of the pointer gives the memory back.
  std::function<std::shared_ptr<const char>()> read;

  std::size_t byte_count() const { return element_count(shape) * dtype_size(type); }
};

using RawTensors = std::map<std::string, RawTensor>;

/// The tensor whose bytes are `part` of `file`. Throws Error if they are not as many as the type and shape need, and
/// on reading if the file has been overwritten.
RawTensor mapped_tensor(DType type, Dimensions shape, std::shared_ptr<const MappedFile> file, std::string_view part);

/// A new buffer of `count` floats, all of which `fill` must write.
std::shared_ptr<const float> filled(std::size_t count, const std::function<void(std::span<float>)>& fill);

bool all_finite(std::span<const float> values);

/// Converts on each read. Aligned float32 is not copied.
StoredTensor as_floats(RawTensor tensor);
RawTensor as_raw(StoredTensor tensor);
WeightMap as_weights(const RawTensors& tensors);

/// A tensor that keeps `values`.
StoredTensor owned_tensor(Dimensions shape, std::vector<float> values);

/// A tensor of `values`, which must outlive it.
StoredTensor borrowed_tensor(Dimensions shape, std::span<const float> values);

}  // namespace heed
