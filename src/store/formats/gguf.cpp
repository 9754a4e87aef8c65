#include "store/formats/gguf.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace heed {
namespace {

enum class GgufType : std::uint32_t { uint32 = 4, int32 = 5, float32 = 6, boolean = 7, string = 8, array = 9 };

constexpr GgufType gguf_type(int) { return GgufType::uint32; }
constexpr GgufType gguf_type(float) { return GgufType::float32; }
constexpr GgufType gguf_type(bool) { return GgufType::boolean; }
GgufType gguf_type(const std::string&) { return GgufType::string; }
template <class T>
GgufType gguf_type(const std::vector<T>&) {
  return GgufType::array;
}

struct GgufHeader {
  std::string bytes = "GGUF";

  template <class T>
  void put(T number) {
    const auto each = std::bit_cast<std::array<char, sizeof number>>(number);
    bytes.append(each.begin(), each.end());
  }
  void put(const std::string& text) {
    put<std::uint64_t>(text.size());
    bytes += text;
  }
  template <class T>
  void put(const std::vector<T>& list) {
    put(std::is_same_v<T, int> ? GgufType::int32 : gguf_type(T()));
    put<std::uint64_t>(list.size());
    for (const T& element : list) put(element);
  }
};

/// What follows so many bytes, to align the next tensor.
std::string gguf_padding(std::size_t bytes) {
  constexpr std::size_t alignment = 32;
  std::string zeros((alignment - bytes % alignment) % alignment, '\0');
  return zeros;
}

}  // namespace

void write_gguf(const std::filesystem::path& file, const GgufMetadata& metadata, const WeightMap& tensors,
                const std::function<int(const std::string&)>& bits, const InputSquares& squares) {
  constexpr std::uint32_t version = 3;
  const auto format_of = [&](const std::string& name) -> const GgufFormat& {
    const Dimensions& shape = tensors.at(name).shape;
    const int own = shape.size() == 2 && shape[1] % 32 == 0 ? bits(name) : 32;
    return gguf_format(own == 8 ? gguf_q8_0 : own == 4 ? gguf_q4_0 : gguf_f32);
  };
  GgufHeader header;
  header.put(version);
  header.put<std::uint64_t>(tensors.size());
  header.put<std::uint64_t>(metadata.size());
  for (const auto& [key, any] : metadata) {
    header.put(key);
    std::visit(
        [&](const auto& value) {
          header.put(gguf_type(value));
          header.put(value);
        },
        any);
  }
  for (std::uint64_t offset = 0; const auto& [name, tensor] : tensors) {
    header.put(name);
    header.put(static_cast<std::uint32_t>(tensor.shape.size()));
    std::for_each(tensor.shape.rbegin(), tensor.shape.rend(), [&](std::int64_t size) { header.put(size); });
    header.put(format_of(name).id);
    header.put(offset);
    offset += format_of(name).bytes_for(element_count(tensor.shape));
    offset += gguf_padding(offset).size();
  }

  AtomicFile out(file);
  out.write(header.bytes + gguf_padding(header.bytes.size()));
  for (const auto& [name, tensor] : tensors) {
    const GgufFormat& format = format_of(name);
    const RawTensor raw = as_raw(tensor);
    if (format.id == gguf_f32) {
      out.write({raw.read().get(), raw.byte_count()});
    } else {
      const auto values = tensor.read();
      const auto known = squares.contains(name) ? std::span(squares.at(name)) : std::span<const float>();
      out.write(encoded_blocks(rounded_rows(values.get(), tensor.shape[1], format.bits, known), tensor.shape[0],
                               tensor.shape[1]));
    }
    out.write(gguf_padding(format.bytes_for(element_count(tensor.shape))));
  }
  out.commit();
}

}  // namespace heed
