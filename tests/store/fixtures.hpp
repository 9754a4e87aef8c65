// The files in tests/store/data, whose README says how they were made, and copies of them to damage.
#pragma once

#include <string>
#include <vector>

#include "scratch.hpp"
#include "store/formats/raw_tensor.hpp"
#include "strings.hpp"

namespace heed::test {

inline std::string fixture(const std::string& name) { return "store/data/" + name; }

inline std::vector<float> values_of(const StoredTensor& tensor) {
  const auto values = tensor.read();
  const std::span all(values.get(), element_count(tensor.shape));
  return {all.begin(), all.end()};
}
inline std::vector<float> values_of(const RawTensor& tensor) { return values_of(as_floats(tensor)); }

/// `header` and so many bytes of zeros.
inline std::string safetensors_bytes(const std::string& header, std::size_t data_size = 0) {
  return eight_bytes(header.size()) + header + std::string(data_size, '\0');
}

class FixtureCopy : public Scratch {
 public:
  explicit FixtureCopy(const std::string& name) {
    std::filesystem::copy(fixture(name), path(), std::filesystem::copy_options::recursive);
  }

  std::string folder() const { return path(); }
  void edit(const std::string& file, const std::string& old, const std::string& fresh) const {
    write(file, replaced(slurp(path() / file), old, fresh));
  }
};

}  // namespace heed::test
