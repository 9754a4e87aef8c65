// How much memory a run takes, and whether this machine has it.
#pragma once

#include <span>

#include <heed/runtime.hpp>

#include "model/config.hpp"
#include "train/memory_room.hpp"

namespace heed {

struct TrainingProcess {
  int threads = 1;
  MemoryRoom room;
  double gpu_memory = 0;  ///< what is free on its GPU, if it trains on one
};

/// What a run holds beside its model and optimizer.
struct MemoryUse {
  bool averages = false;
  bool has_lora = false;
  bool recomputes = false;  ///< a pass keeps the activations of one block, and the input of each
};

/// An estimate, in bytes, that leaves out the corpus.
double training_memory(const ModelConfig& config, int threads, const MemoryUse& use = {});

/// Whether the run must recompute its blocks to stay within what a GPU, a machine, a container or a process's limits
/// allow. Throws Error, with the estimate, if even that is too little. The first process is the one that holds the
/// average and the order of the `examples`.
bool needs_recomputation(const ModelConfig& config, std::span<const TrainingProcess> processes, MemoryUse use,
                         std::size_t examples = 0);

/// The most tokens, as a power of two, that a pass may hold on a GPU with so many bytes free.
std::int64_t gpu_pass_tokens(const ModelConfig& config, double free_memory, const MemoryUse& use = {});

/// Hands freed memory back to the system. Learning a vocabulary, training and validating need blocks of different
/// sizes, so what each leaves behind would otherwise add up.
void release_buffers(const Runtime& runtime);

}  // namespace heed
