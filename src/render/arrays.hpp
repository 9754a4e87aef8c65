// Attention as numbers, for analysis elsewhere.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>

#include "analysis/selection.hpp"
#include "analysis/view.hpp"
#include "store/formats/safetensors.hpp"

namespace heed::inspect {

/// One line of JSON: the texts, the tokens, and each kind as `[layer][head][query][key]`, exact as float32. A
/// gradient is `[output][token]`.
std::string attention_json(const AttentionMaps& maps, std::span<const AttentionKind> kinds, const ViewOptions& options,
                           const std::optional<HeadRanking>& ranking = {});

/// The same for a safetensors file. Sentence 0 has tensors such as `0.cross` and metadata such as `0.source`.
class AttentionTensors {
 public:
  void add(const AttentionMaps& maps, std::span<const AttentionKind> kinds, const ViewOptions& options);
  /// Leaves a number out.
  void skip() { ++sentences_; }

  std::size_t bytes() const { return bytes_; }
  void write(const std::filesystem::path& file) const { write_safetensors(file, tensors_, metadata_); }

 private:
  WeightMap tensors_;
  Metadata metadata_;
  std::size_t sentences_ = 0;
  std::size_t bytes_ = 0;
};

}  // namespace heed::inspect
