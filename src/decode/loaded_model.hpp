// What the copies of a Translator share.
#pragma once

#include <atomic>
#include <memory>
#include <string>

#include <heed/translator.hpp>

#include "decode/engine.hpp"
#include "store/model_folder.hpp"
#include "text/tokenize/tokenizer.hpp"

namespace heed::detail {

struct LoadedModel {
  LoadedModel(const StoredModel& model, Precision chosen, std::shared_ptr<ThreadPool> workers);

  /// Throws UsageError for a head that the model does not have.
  void check(const Conditions& conditions) const;
  /// Empty, or ending in a space.
  std::string prefix(const Conditions& conditions) const;

  /// Calls `work(i)` for each `i` below `count`. Several run side by side. A single one runs on this thread, with the
  /// help of the pool unless another call has it.
  void parallel_for(std::size_t count, const std::function<void(std::size_t)>& work) const;
  /// Calls `work(i)` for each `i` below `count`, for jobs as small as tokenizing a sentence.
  void parallel_for_small(std::size_t count, const std::function<void(std::size_t)>& work) const;

  ModelConfig config;
  GenerationDefaults generation;
  std::vector<std::string> warnings;
  Tokenizers tokenizers;
  Precision precision;
  std::shared_ptr<ThreadPool> pool;
  Engine engine;

 private:
  mutable std::atomic<int> callers_ = 0;
};

}  // namespace heed::detail
