#include <algorithm>

#include "store/formats/safetensors.hpp"
#include "store/formats/torch_file.hpp"
#include "targets.hpp"

namespace heed::fuzz {
namespace {

void read_values(const RawTensors& tensors, std::size_t file_size) {
  for (const auto& [name, tensor] : tensors) {
    require(tensor.byte_count() <= file_size, "a tensor is no larger than its file");
    // The copy lets AddressSanitizer check the whole range.
    std::vector<float> values(element_count(tensor.shape));
    std::copy_n(as_floats(tensor).read().get(), values.size(), values.begin());
  }
}

}  // namespace

/// An input that starts with a brace is a header, a zero byte and the data. It is given the header's length here, or
/// nearly every change to the header would end at that check.
void safetensors(std::string_view input) {
  std::string bytes(input);
  if (const std::uint64_t length = input.find('\0'); input.starts_with('{') && length != std::string_view::npos) {
    bytes.erase(length, 1).insert(0, reinterpret_cast<const char*>(&length), sizeof length);
  }
  put("model.safetensors", bytes);
  read_values(read_safetensors("model.safetensors").tensors, bytes.size());
}

void torch(std::string_view input) {
  put("pytorch_model.bin", input);
  read_values(read_torch_file("pytorch_model.bin"), input.size());
}

}  // namespace heed::fuzz
