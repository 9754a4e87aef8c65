// How rank 0 leads the other ranks of an MPI job. They need no files: all that they know comes this way.
#pragma once

#include "model/stored_model.hpp"
#include "train/memory.hpp"
#include "train/objective.hpp"

namespace heed {

class Learner;

/// Rank 0 alone reads, writes, prints and decides. A process that is alone is rank 0 of one.
class Ranks {
 public:
  /// Every rank constructs one. With 0 threads, ranks share out the processors that they have in common. `call` is a
  /// hash of this process's flags.
  Ranks(const ProcessGroup& group, RuntimeOptions options, std::uint64_t call);
  /// On rank 0, this tells the others to leave.
  ~Ranks();

  int size() const { return group_.size(); }
  /// The threads and the device of this rank.
  const RuntimeOptions& runtime_options() const { return options_; }
  /// The threads of all ranks. A rank with a GPU counts as one.
  int workers() const;
  std::span<const TrainingProcess> processes() const { return processes_; }
  /// Throws UsageError unless all ranks have the same `call`.
  void check_same_call() const;

  // Rank 0 makes these calls in this order, and the others do the same with learners of their own.

  Learner make_learner(MakeObjective make, const ModelConfig& config, const LearnerSettings& settings,
                       const Runtime& runtime, const WeightMap& frozen);
  void send_state(const Learner& learner);
  void update(Learner& learner, Examples examples, std::int64_t step, double learning_rate);
  /// A signal that had asked another rank to stop by the end of the last update, or 0.
  int signal() const { return signal_; }

  /// What every other rank runs: it follows the commands of rank 0 until that tells it to leave.
  void follow(MakeObjective make);

 private:
  enum class Command { make_learner, take_state, update, leave };

  /// Each `share_` function is called by all ranks, and gives the others what rank 0 has.
  Command share_command(Command command = Command::leave) const;
  Learner share_learner(MakeObjective make, const ModelConfig& config, LearnerSettings settings, const Runtime& runtime,
                        const WeightMap& frozen) const;
  void share_update(Learner& learner, Examples examples, std::int64_t step, double learning_rate) const;

  template <class Work>
  auto collectively(const Work& work) const;

  const ProcessGroup& group_;
  RuntimeOptions options_;
  std::vector<std::uint64_t> calls_;
  std::vector<TrainingProcess> processes_;
  int signal_ = 0;
};

}  // namespace heed
