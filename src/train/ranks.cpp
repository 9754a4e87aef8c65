#include "train/ranks.hpp"

#include <fmt/core.h>

#ifdef __linux__
#include <sched.h>
#endif

#include <algorithm>
#include <cstdio>
#include <new>
#include <nlohmann/json.hpp>
#include <utility>

#include <heed/error.hpp>
#include <heed/train/data_parallel.hpp>

#include "device/cpu/thread_pool.hpp"
#include "device/devices.hpp"
#include "device/gpus.hpp"
#include "store/heed_config.hpp"
#include "support/interrupts.hpp"
#include "support/printable.hpp"
#include "support/system.hpp"
#include "train/fingerprint.hpp"
#include "train/learner.hpp"

namespace heed {
namespace {

/// Equal for ranks on one machine that may run on the same processors.
std::uint64_t processor_set() {
  Fingerprint processors;
  processors.add(host_name());
#ifdef __linux__
  if (cpu_set_t mask; sched_getaffinity(0, sizeof mask, &mask) == 0) {
    processors.add(std::string_view(reinterpret_cast<const char*>(&mask), sizeof mask));
  }
#endif
  return processors.value();
}

/// A vector or a string, of any length.
void broadcast_all(const ProcessGroup& group, auto& values) {
  std::size_t size = values.size();
  group.broadcast(std::span(&size, 1));
  values.resize(size);
  group.broadcast(std::span(values));
}

}  // namespace

/// Runs `work`, during which other ranks wait for this one. So if it throws, and there are any, the job is ended.
template <class Work>
auto Ranks::collectively(const Work& work) const {
  try {
    return work();
  } catch (const std::exception& fault) {
    if (size() == 1) throw;
    const bool is_memory = dynamic_cast<const std::bad_alloc*>(&fault) != nullptr;
    fmt::print(stderr, "heed: rank {}: {}\n", group_.rank(), is_memory ? "out of memory" : printable(fault.what()));
    group_.abort();
  }
}

Ranks::Ranks(const ProcessGroup& group, RuntimeOptions options, std::uint64_t call)
    : group_(group), options_(std::move(options)), calls_(group.all_gather(call)) {
  const std::vector<std::uint64_t> sets = group.all_gather(processor_set());
  const int share = std::max(1, available_threads() / static_cast<int>(std::ranges::count(sets, sets[group.rank()])));
  if (options_.threads == 0) options_.threads = share;
  TrainingProcess own{options_.threads, memory_room()};
  if (const detail::Gpu* gpu = collectively([&] { return gpu_of(&find_device(options_.device)); }))
    own.gpu_memory = static_cast<double>(gpu->free_memory);
  processes_ = group.all_gather(own);
}

Ranks::~Ranks() {
  if (group_.rank() == 0) share_command(Command::leave);
}

int Ranks::workers() const {
  int count = 0;
  for (const TrainingProcess& process : processes_) count += process.gpu_memory > 0 ? 1 : process.threads;
  return count;
}

void Ranks::check_same_call() const {
  const auto other = std::ranges::find_if(calls_, [&](std::uint64_t call) { return call != calls_[0]; });
  if (other == calls_.end()) return;
  throw UsageError(fmt::format(
      "rank {} has other flags or another version of heed than rank 0. The ranks of an MPI job train one model, and "
      "may differ in --threads and --device alone; start separate runs without MPI",
      other - calls_.begin()));
}

Ranks::Command Ranks::share_command(Command command) const {
  group_.barrier();
  group_.broadcast(std::span(&command, 1));
  return command;
}

Learner Ranks::share_learner(MakeObjective make, const ModelConfig& config, LearnerSettings settings,
                             const Runtime& runtime, const WeightMap& frozen) const {
  std::string shape = compact_json(to_json(config));
  broadcast_all(group_, shape);
  group_.broadcast(std::span(&settings, 1));
  return {make, model_config_from(JsonObject::parse(shape)), settings, runtime, &group_, frozen};
}

void Ranks::share_update(Learner& learner, Examples examples, std::int64_t step, double learning_rate) const {
  group_.broadcast(std::span(&step, 1));
  group_.broadcast(std::span(&learning_rate, 1));
  broadcast_all(group_, examples.ids);
  broadcast_all(group_, examples.lengths);
  broadcast_all(group_, examples.tokens);
  learner.update(examples, step, learning_rate);
}

Learner Ranks::make_learner(MakeObjective make, const ModelConfig& config, const LearnerSettings& settings,
                            const Runtime& runtime, const WeightMap& frozen) {
  share_command(Command::make_learner);
  return collectively([&] { return share_learner(make, config, settings, runtime, frozen); });
}

void Ranks::send_state(const Learner& learner) {
  share_command(Command::take_state);
  detail::broadcast(group_, learner.state_dict());
}

void Ranks::update(Learner& learner, Examples examples, std::int64_t step, double learning_rate) {
  share_command(Command::update);
  collectively([&] { share_update(learner, std::move(examples), step, learning_rate); });
  signal_ = std::ranges::max(group_.all_gather(0));
}

void Ranks::follow(MakeObjective make) {
  if (share_command() != Command::make_learner) return;
  collectively([&] {
    const Interrupts interrupts;
    const Runtime runtime(options_);
    Learner learner = share_learner(make, {}, {}, runtime, {});
    if (share_command() != Command::take_state) return;
    detail::broadcast(group_, learner.state_dict());
    while (share_command() == Command::update) {
      share_update(learner, {}, 0, 0);
      learner.results();  // rank 0 has the same, and acts on them
      group_.all_gather(interrupts.received());
    }
  });
}

}  // namespace heed
