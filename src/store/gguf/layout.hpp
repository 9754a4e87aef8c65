// What llama.cpp takes for granted about an architecture, and what it calls its tensors.
#pragma once

#include "store/arch/weight_names.hpp"

namespace heed {

struct GgufLayout {
  /// By llama.cpp's name. Throws Error for one that heed does not run.
  explicit GgufLayout(std::string name);
  /// The one that a model goes out as.
  explicit GgufLayout(const StoredModel& model);

  /// Sets the options that a file does not state. The sizes and the window must be set.
  void fix_options(ModelConfig& config) const;
  bool has_layer_norm() const { return architecture == "gpt2" || architecture == "gptneox"; }
  bool is_gemma() const { return architecture.starts_with("gemma"); }
  /// Its Llama pairs neighbours for the rotation, where heed pairs a head's halves.
  bool pairs_neighbours(const std::string& tensor) const;
  /// For `StoredModel::published_as`.
  std::string model_type() const;

  std::string architecture;
  WeightNames names;
  /// For `with_parts_joined`.
  std::vector<std::string> joined;
};

}  // namespace heed
