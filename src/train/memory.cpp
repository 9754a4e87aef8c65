#include "train/memory.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <string>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include <heed/backend/buffer_pool.hpp>
#include <heed/error.hpp>
#include <heed/train/data_parallel.hpp>

#include "device/runtime.hpp"
#include "model/summary.hpp"
#include "train/objective.hpp"

namespace heed {
namespace {

std::string in_binary_units(double bytes) {
  constexpr double mebibyte = 1 << 20;
  return bytes < 1024 * mebibyte ? fmt::format("{:.0f} MiB", bytes / mebibyte)
                                 : fmt::format("{:.2f} GiB", bytes / 1024 / mebibyte);
}

/// The weights, two moments, the average, and the gradients. Large models are published in 16 bits, which LoRA keeps.
double state_memory(const ModelSummary& model, int replicas, const MemoryUse& use) {
  const double copy = sizeof(float) * static_cast<double>(model.parameter_count);
  return use.has_lora ? 0.6 * copy : copy * (3 + int{use.averages} + replicas);
}

/// What a pass keeps of each token. With recomputation that is a block's activations and their gradients, and each
/// block's result, twice.
double token_memory(const ModelConfig& config, const ModelSummary& model, const MemoryUse& use) {
  const double blocks = config.layers + (config.family == Family::encoder_decoder ? config.encoder_layers : 0);
  const double recomputing = 2 * model.activations / blocks + 2 * blocks * config.width;
  return sizeof(float) * (use.recomputes ? std::min(recomputing, model.activations) : model.activations);
}

/// The tokens of the least pass.
Index least_tokens(const ModelConfig& config) {
  return std::max<Index>(detail::Device().pass_tokens,
                         config.family != Family::encoder_decoder ? config.max_positions : 0);
}

/// Calculated, and not fitted to a GPU. Besides the state there are the model that is validated, the logits, cuBLAS's
/// workspace and the kernels; and besides each activation, gradients and rounded copies.
double gpu_memory(const ModelConfig& config, double free_memory, Index tokens, const MemoryUse& use) {
  const ModelSummary model = summarize(config);
  const double validated = (use.has_lora ? 0.1 : 1) * sizeof(float) * static_cast<double>(model.parameter_count);
  return state_memory(model, 1, use) + validated + 100e6 + free_memory / 20 +
         1.5 * token_memory(config, model, use) * static_cast<double>(tokens);
}

/// Why the run does not fit, or nothing.
std::string memory_fault(const ModelConfig& config, std::span<const TrainingProcess> processes, const MemoryUse& use,
                         std::size_t examples) {
  const auto parameters = static_cast<double>(parameter_count(config));
  const auto use_of = [&](std::size_t rank) {
    return MemoryUse{use.averages && rank == 0, use.has_lora, use.recomputes};
  };
  // Two lists of indices while an epoch is shuffled, the list before, and the offsets that are read meanwhile.
  const double order = 28.0 * static_cast<double>(examples);
  const auto needed_by = [&](std::size_t rank) {
    // Beside a GPU, the host holds the weights just while it reads or saves them.
    const double model = processes[rank].gpu_memory > 0
                             ? 400e6 + sizeof(float) * parameters
                             : training_memory(config, processes[rank].threads, use_of(rank));
    return model + (rank == 0 ? order : 0);
  };
  std::map<std::uint64_t, double> needed_in_group;
  for (std::size_t rank = 0; rank < processes.size(); ++rank) {
    needed_in_group[processes[rank].room.group] += needed_by(rank);
  }
  for (std::size_t rank = 0; const auto& process : processes) {
    const double on_gpu = gpu_memory(config, process.gpu_memory, least_tokens(config), use_of(rank));
    if (process.gpu_memory > 0 && on_gpu > process.gpu_memory) {
      return fmt::format(
          "training {:.1f} million parameters needs about {} of GPU memory, and the GPU{} has {} free; choose a "
          "smaller model, vocabulary or context{}",
          parameters / 1e6, in_binary_units(on_gpu), processes.size() > 1 ? fmt::format(" of rank {}", rank) : "",
          in_binary_units(process.gpu_memory), use.has_lora ? "" : ", or fine-tune with --lora");
    }
    const auto fault = [&](double needed, double room, std::string_view whose, std::string_view limit) {
      return fmt::format(
          "training {:.1f} million parameters with --threads {} needs about {} of memory{}, and {} {}; choose a "
          "smaller model or vocabulary, or fewer threads",
          parameters / 1e6, process.threads, in_binary_units(needed),
          processes.size() > 1 ? fmt::format(" for rank {}{}", rank, whose) : "", limit, in_binary_units(room));
    };
    // ulimit also counts the blocks that a thread has reserved and hardly touched. This is fitted, too.
    if (const double needed = needed_by(rank) + 128e6 * process.threads; needed > process.room.own)
      return fault(needed, process.room.own, "", "ulimit leaves");
    if (const double needed = needed_in_group[process.room.group]; needed > process.room.shared)
      return fault(needed, process.room.shared, " and any ranks beside it", "the machine or container has");
    ++rank;
  }
  return "";
}

}  // namespace

std::int64_t gpu_pass_tokens(const ModelConfig& config, double free_memory, const MemoryUse& use) {
  Index tokens = Index{1} << 20;
  while (tokens > 256 && gpu_memory(config, free_memory, tokens, use) > 0.9 * free_memory) tokens /= 2;
  return tokens;
}

double training_memory(const ModelConfig& config, int threads, const MemoryUse& use) {
  const ModelSummary model = summarize(config);
  const double copy = sizeof(float) * static_cast<double>(model.parameter_count);
  const int replicas = detail::replica_count(model.parameter_count, threads);
  // These are fitted to measured peaks, and allow for the blocks that a thread keeps for reuse.
  constexpr double program = 40e6;
  const auto tokens = static_cast<double>(replicas * least_tokens(config));
  const double updating = threads * 30e6 + tokens * token_memory(config, model, use);
  const double validating = (use.has_lora ? 0.5 : 1) * copy + threads * 70e6;
  return program + state_memory(model, replicas, use) + std::max(updating, validating);
}

bool needs_recomputation(const ModelConfig& config, std::span<const TrainingProcess> processes, MemoryUse use,
                         std::size_t examples) {
  if (memory_fault(config, processes, use, examples).empty()) return false;
  use.recomputes = true;
  if (const std::string fault = memory_fault(config, processes, use, examples); !fault.empty()) throw Error(fault);
  return true;
}

void release_buffers(const Runtime& runtime) {
  pool_of(runtime).run([](int) { release_unused_memory(); });
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace heed
