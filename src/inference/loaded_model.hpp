// What the copies of a Translator share.
#pragma once

#include <memory>
#include <string>

#include <heed/translator.hpp>

#include "inference/engine.hpp"
#include "inference/workers.hpp"
#include "store/model_folder.hpp"
#include "tokenize/tokenizer.hpp"

namespace heed::detail {

struct LoadedModel : Workers {
  LoadedModel(const StoredModel& model, Engine prepared, Precision chosen, std::shared_ptr<ThreadPool> workers);

  /// Throws UsageError for a head that the model does not have.
  void check(const Conditions& conditions) const;
  /// Empty, or ending in a space.
  std::string prefix(const Conditions& conditions) const;

  ModelConfig config;
  GenerationDefaults generation;
  std::vector<std::string> warnings;
  Tokenizers tokenizers;
  Precision precision;
  Engine engine;
};

}  // namespace heed::detail
