// The text of a run, read and split.
#pragma once

#include <string>
#include <vector>

#include "text/warn.hpp"
#include "train/checkpoint.hpp"
#include "train/settings.hpp"
#include "train/skipped.hpp"

namespace heed {

struct ParallelText {
  std::vector<std::string> sources;
  std::vector<std::string> targets;
  std::vector<std::size_t> lines;  ///< where each pair stands in its file

  std::size_t size() const { return sources.size(); }
  void add(std::string source, std::string target, std::size_t line);
};

struct TrainingText {
  ParallelText training;
  ParallelText validation;
  ParallelText unseen;  ///< the demo's final test
  Skipped blank_training;
  Skipped blank_validation;
  Digests digests;
};

inline bool has_validation_files(const TrainSettings& settings) { return settings.valid_source || settings.valid_data; }

/// Reads the files or makes the demo. Without validation files it holds out some pairs, the same whatever the seed.
/// Throws Error if no pair has text on both sides.
TrainingText read_training_text(const TrainSettings& settings, const Warn& warn);

}  // namespace heed
