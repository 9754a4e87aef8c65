#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "store/formats/byte_reader.hpp"
#include "store/formats/gguf.hpp"
#include "support/errors.hpp"
#include "support/printable.hpp"

namespace heed {
namespace {

constexpr std::uint64_t most_gguf_entries = 65'536, most_gguf_elements = 16'000'000, most_gguf_header_bytes = 1U << 30;

class GgufHeaderReader {
 public:
  explicit GgufHeaderReader(std::string_view bytes)
      : bytes_(bytes.substr(0, most_gguf_header_bytes)), size_(bytes_.rest().size()) {}

  std::size_t position() const { return size_ - bytes_.rest().size(); }
  template <class T>
  T number() {
    return bytes_.number<T>();
  }
  std::string text() { return std::string(bytes_.take(number<std::uint64_t>())); }

  GgufValue value() {
    const auto type = number<std::uint32_t>();
    if (type != list) return single(type);
    const auto element = number<std::uint32_t>();
    const auto count = number<std::uint64_t>();
    if (count > most_gguf_elements - elements_) throw Error("its lists have more than 16 million elements");
    elements_ += count;
    if (element == string) return list_of<std::string>(element, count);
    if (element == float32 || element == float64) return list_of<float>(element, count);
    return list_of<int>(element == boolean ? 0 : element, count);
  }

 private:
  static constexpr std::uint32_t float32 = 6, boolean = 7, string = 8, list = 9, float64 = 12;

  template <class T>
  int whole() {
    using Limits = std::numeric_limits<int>;
    return static_cast<int>(std::clamp<double>(static_cast<double>(number<T>()), Limits::min(), Limits::max()));
  }

  GgufValue single(std::uint32_t type) {
    switch (type) {
      case 0:
        return whole<std::uint8_t>();
      case 1:
        return whole<std::int8_t>();
      case 2:
        return whole<std::uint16_t>();
      case 3:
        return whole<std::int16_t>();
      case 4:
        return whole<std::uint32_t>();
      case 5:
        return whole<std::int32_t>();
      case 10:
        return whole<std::uint64_t>();
      case 11:
        return whole<std::int64_t>();
      case float32:
        return number<float>();
      case float64:
        return static_cast<float>(std::clamp(number<double>(), -3e38, 3e38));
      case boolean:
        return number<std::uint8_t>() != 0;
      case string:
        return text();
      default:
        throw Error(fmt::format("heed does not read metadata of the type {}", type));
    }
  }

  template <class T>
  std::vector<T> list_of(std::uint32_t type, std::uint64_t count) {
    std::vector<T> all;
    while (all.size() < count) all.push_back(std::get<T>(single(type)));
    return all;
  }

  ByteReader bytes_;
  std::size_t size_;
  std::uint64_t elements_ = 0;
};

}  // namespace

GgufFile read_gguf(const std::filesystem::path& file) {
  const auto mapped = std::make_shared<const MappedFile>(file);
  const std::string_view bytes = mapped->bytes();
  check_not_a_pointer(bytes);
  if (!bytes.starts_with("GGUF"))
    throw Error(file.extension() == ".gguf" ? "it does not begin as a GGUF file does; download it again"
                                            : "this is a file, and not one in GGUF; give the folder of the model");
  GgufHeaderReader header(bytes);
  header.number<std::uint32_t>();
  if (const auto version = header.number<std::uint32_t>(); version != 2 && version != 3)
    throw Error(fmt::format("it has the GGUF version {}, and heed reads 2 and 3, little-endian", version));
  const auto tensors = header.number<std::uint64_t>(), keys = header.number<std::uint64_t>();
  if (std::max(tensors, keys) > most_gguf_entries) throw Error("it has more than 65,536 tensors or keys");
  GgufFile result;
  for (std::uint64_t i = 0; i < keys; ++i) {
    const std::string key = header.text();
    result.metadata[key] = header.value();
  }
  if (result.get("split.count", 1) > 1)
    throw Error("it is one of several parts; join them with llama-gguf-split --merge");

  std::map<std::uint64_t, std::string> by_offset;
  for (std::uint64_t i = 0; i < tensors; ++i) {
    const std::string name = header.text();
    with_context(fmt::format("tensor '{:.80}'", printable(name)), [&] {
      const auto rank = header.number<std::uint32_t>();
      if (rank < 1 || rank > 4) throw Error("a tensor must have 1 to 4 axes");
      GgufTensor& tensor = result.tensors[name];
      for (std::uint32_t axis = 0; axis < rank; ++axis)
        tensor.shape.insert(tensor.shape.begin(), header.number<std::int64_t>());
      tensor.format = &gguf_format(header.number<std::uint32_t>());
      if (element_count(tensor.shape) == 0 || tensor.shape.back() % tensor.format->weights != 0)
        throw Error("its rows are not whole blocks");
      if (!by_offset.emplace(header.number<std::uint64_t>(), name).second || result.tensors.size() <= i)
        throw Error("another has its name or its place");
    });
  }
  const int alignment = result.get("general.alignment", 32);
  if (alignment < 1) throw Error("'general.alignment' must be positive");
  ByteReader data(bytes, std::min(bytes.size(), (header.position() + alignment - 1) / alignment * alignment));
  for (std::uint64_t done = 0; const auto& [offset, name] : by_offset) {
    if (offset < done) throw Error("two tensors overlap");
    GgufTensor& tensor = result.tensors.at(name);
    data.take(offset - done);
    const std::string_view own = data.take(tensor.format->bytes_for(element_count(tensor.shape)));
    tensor.bytes = mapped_tensor(DType::u8, {std::ssize(own)}, mapped, own);
    done = offset + own.size();
  }
  return result;
}

}  // namespace heed
