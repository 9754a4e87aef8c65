// How much memory a run takes, and whether this machine has it.
#pragma once

#include "kernels/worker_pool.hpp"
#include "model/config.hpp"

namespace heed {

/// An estimate, in bytes, that leaves out the corpus.
double training_memory(const ModelConfig& config, int threads, bool averages);

/// Throws Error, with the estimate, if it is more than the machine, the container or the process's limits allow.
void check_memory(const ModelConfig& config, int threads, bool averages);

/// Hands freed memory back to the system. Learning a vocabulary, training and validating need blocks of different
/// sizes, so what each leaves behind would otherwise add up.
void release_buffers(WorkerPool& pool);

}  // namespace heed
