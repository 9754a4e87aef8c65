// Whether a model can be trained on this machine.
#pragma once

#include "model/config.hpp"

namespace heed {

/// An estimate, in bytes, that leaves out the corpus.
double training_memory(const ModelConfig& config, int threads);

/// Throws Error, with the estimate, if it is more than the machine, the container or the process's limits allow.
void check_memory(const ModelConfig& config, int threads);

}  // namespace heed
