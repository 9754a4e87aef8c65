// GGUF, the format of llama.cpp: typed metadata, a list of tensors, then their values.
#pragma once

#include <variant>

#include <heed/error.hpp>

#include "store/formats/gguf_blocks.hpp"
#include "store/formats/raw_tensor.hpp"

namespace heed {

/// A single `int` is written as unsigned, which is what llama.cpp wants of sizes and ids.
using GgufValue =
    std::variant<int, float, bool, std::string, std::vector<int>, std::vector<float>, std::vector<std::string>>;
using GgufMetadata = std::map<std::string, GgufValue>;

struct GgufTensor {
  const GgufFormat* format = nullptr;
  Dimensions shape;  ///< the rows first
  RawTensor bytes;
};

struct GgufFile {
  GgufMetadata metadata;
  std::map<std::string, GgufTensor> tensors;

  /// Throws Error if the key is missing, or has another type.
  template <class T>
  const T& get(const std::string& key) const {
    const auto found = metadata.find(key);
    if (found == metadata.end()) throw Error("'" + key + "' is missing");
    if (!std::holds_alternative<T>(found->second))
      throw Error("'" + key + "' has a type that heed does not support there");
    return std::get<T>(found->second);
  }

  template <class T>
  T get(const std::string& key, T fallback) const {
    return metadata.contains(key) ? get<T>(key) : fallback;
  }
};

/// Versions 2 and 3. Maps the file and checks every size and offset; no weight is read yet. Throws Error, without the
/// file's name. Whole numbers are clamped to an `int`, and lists of lists are refused.
GgufFile read_gguf(const std::filesystem::path& file);

/// Writes or replaces the file whole or not at all, holding one tensor in memory at a time. `bits` gives 32, 8 or 4 for
/// a matrix's name; one whose rows are no multiple of 32 stays in float32.
void write_gguf(const std::filesystem::path& file, const GgufMetadata& metadata, const WeightMap& tensors,
                const std::function<int(const std::string&)>& bits, const InputSquares& squares);

}  // namespace heed
