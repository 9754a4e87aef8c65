#include "store/formats/raw_tensor.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include <heed/backend/float16.hpp>
#include <heed/error.hpp>

namespace heed {
namespace {

template <class T>
void convert(const char* bytes, std::span<float> out) {
  for (std::size_t i = 0; i < out.size(); ++i) {
    T value;
    std::memcpy(&value, &bytes[i * sizeof value], sizeof value);
    out[i] = static_cast<float>(value);
  }
}

struct Traits {
  std::string_view name;
  std::size_t size;
  void (*convert)(const char*, std::span<float>);
};

template <class T>
constexpr Traits traits_of(std::string_view name) {
  return {name, sizeof(T), convert<T>};
}

/// In the order of DType.
constexpr std::array traits{
    traits_of<double>("F64"),        traits_of<float>("F32"),         traits_of<Float16>("F16"),
    traits_of<BFloat16>("BF16"),     traits_of<std::int64_t>("I64"),  traits_of<std::int32_t>("I32"),
    traits_of<std::int16_t>("I16"),  traits_of<std::int8_t>("I8"),    traits_of<std::uint64_t>("U64"),
    traits_of<std::uint32_t>("U32"), traits_of<std::uint16_t>("U16"), traits_of<std::uint8_t>("U8"),
    traits_of<std::uint8_t>("BOOL")};

const Traits& traits_for(DType type) { return traits.at(static_cast<std::size_t>(type)); }

}  // namespace

std::string_view dtype_name(DType type) { return traits_for(type).name; }
std::size_t dtype_size(DType type) { return traits_for(type).size; }

std::optional<DType> dtype_named(std::string_view name) {
  const auto* found = std::find_if(traits.begin(), traits.end(), [&](const Traits& type) { return type.name == name; });
  if (found == traits.end()) return std::nullopt;
  return static_cast<DType>(found - traits.begin());
}

std::size_t element_count(const Dimensions& shape) {
  constexpr std::size_t rank_limit = 32;
  if (shape.size() > rank_limit) throw Error(fmt::format("a tensor has more than {} axes", rank_limit));
  constexpr std::int64_t limit = std::int64_t{1} << 56;
  std::int64_t nonzero = 1;
  for (const std::int64_t size : shape) {
    if (size < 0 || size > limit / nonzero) throw Error(fmt::format("the shape {} is impossible", shape_text(shape)));
    nonzero *= std::max<std::int64_t>(size, 1);
  }
  return std::count(shape.begin(), shape.end(), 0) > 0 ? 0 : static_cast<std::size_t>(nonzero);
}

std::string shape_text(const Dimensions& shape) {
  std::string text;
  for (const std::int64_t size : shape) text += fmt::format("{}{}", text.empty() ? "" : ", ", size);
  return "[" + text + "]";
}

RawTensor mapped_tensor(DType type, Dimensions shape, std::shared_ptr<const MappedFile> file, std::string_view part) {
  RawTensor tensor{type, std::move(shape), [file = std::move(file), part] {
                     file->check_unchanged();
                     return std::shared_ptr<const char>(part.data(),
                                                        [file, part](const char*) { file->release(part); });
                   }};
  if (tensor.byte_count() != part.size()) {
    throw Error(fmt::format("{} values of shape {} need {} bytes, but have {}", dtype_name(type),
                            shape_text(tensor.shape), tensor.byte_count(), part.size()));
  }
  return tensor;
}

std::shared_ptr<const float> filled(std::size_t count, const std::function<void(std::span<float>)>& fill) {
  const std::shared_ptr<float[]> values(new float[count]);
  fill({values.get(), count});
  return {values, values.get()};
}

bool all_finite(std::span<const float> values) {
  // Adding 1 to an exponent of all ones carries into the sign. Blocks of a fixed size are vectorised.
  const auto carry = [](float value) { return (std::bit_cast<std::uint32_t>(value) & 0x7F800000U) + 0x00800000U; };
  constexpr std::size_t block = 256;
  std::uint32_t seen = 0;
  for (; values.size() >= block; values = values.subspan(block)) {
    for (const float value : values.first<block>()) seen |= carry(value);
  }
  for (const float value : values) seen |= carry(value);
  return seen >> 31 == 0;
}

StoredTensor as_floats(RawTensor tensor) {
  Dimensions shape = tensor.shape;
  return {std::move(shape), [tensor = std::move(tensor)] {
            const std::shared_ptr<const char> bytes = tensor.read();
            if (tensor.type == DType::f32 && reinterpret_cast<std::uintptr_t>(bytes.get()) % alignof(float) == 0) {
              return std::reinterpret_pointer_cast<const float>(bytes);
            }
            return filled(element_count(tensor.shape),
                          [&](std::span<float> out) { traits_for(tensor.type).convert(bytes.get(), out); });
          }};
}

RawTensor as_raw(StoredTensor tensor) {
  return {DType::f32, tensor.shape,
          [read = std::move(tensor.read)] { return std::reinterpret_pointer_cast<const char>(read()); }};
}

WeightMap as_weights(const RawTensors& tensors) {
  WeightMap weights;
  for (const auto& [name, tensor] : tensors) weights.emplace(name, as_floats(tensor));
  return weights;
}

StoredTensor owned_tensor(Dimensions shape, std::vector<float> values) {
  return {std::move(shape), [kept = std::make_shared<const std::vector<float>>(std::move(values))] {
            return std::shared_ptr<const float>(kept, kept->data());
          }};
}

StoredTensor borrowed_tensor(Dimensions shape, std::span<const float> values) {
  return {std::move(shape), [values] { return std::shared_ptr<const float>(values.data(), [](const float*) {}); }};
}

}  // namespace heed
