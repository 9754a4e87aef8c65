// All that a run needs to go on, in one file, so that it is replaced whole or not at all.
#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>

#include "model/stored_model.hpp"
#include "train/history.hpp"
#include "train/settings/choices.hpp"

namespace heed {

/// A checksum for each part of the data, by a name such as "training source".
using Digests = std::map<std::string, std::string>;

/// The data order, dropout and learning rate all follow from `step`.
struct RunState {
  std::int64_t step = 0;
  std::int64_t target_tokens = 0;
  double seconds = 0;        ///< spent on updates
  double elapsed = 0;        ///< the same with validating and saving: what `--minutes` limits
  double unlogged_loss = 0;  ///< summed over `unlogged_tokens`
  std::int64_t unlogged_tokens = 0;
  std::int64_t log_lines = 0;
  std::optional<Scores> best{};
  std::optional<Scores> latest{};
  std::int64_t validations_since_best = 0;
  int threads = 0;
};

class StateDict;

/// The floats of `state` whose names start with `prefix`, without that and without a copy.
WeightMap weights_in(const StateDict& state, const std::string& prefix = "");

void save_checkpoint(const std::filesystem::path& file, const Choices& settings, const Digests& digests,
                     const RunState& state, const StateDict& tensors);

/// The constructor and `restore` throw Error, naming the file, if it is broken.
class Checkpoint {
 public:
  explicit Checkpoint(std::filesystem::path file);

  void restore(const StateDict& tensors) const;

  Choices settings;
  Digests digests;
  RunState state;

 private:
  void restore_version_1(const StateDict& tensors) const;

  std::filesystem::path file_;
  std::string version_;
};

}  // namespace heed
