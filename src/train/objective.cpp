#include "train/objective.hpp"

#include <numeric>

#include <heed/nn/parameters.hpp>

#include "device/gpus.hpp"
#include "device/runtime.hpp"
#include "inference/prepared_weights.hpp"
#include "model/summary.hpp"
#include "train/memory.hpp"

namespace heed {

std::vector<std::span<const Token>> Examples::sequences() const {
  std::vector<std::span<const Token>> all;
  for (std::span<const Token> rest = tokens; const std::uint32_t length : lengths) {
    all.push_back(rest.first(length));
    rest = rest.subspan(length);
  }
  return all;
}

nn::Scope<float> ObjectiveContext::blocks(const nn::Scope<float>& trained) const {
  const auto scope = settings.lora ? nn::Scope<float>(*frozen).with_lora(trained, *settings.lora) : trained;
  return scope.with_recomputation(settings.recomputes);
}

Index ObjectiveContext::pass_tokens() const {
  const detail::Device& device = detail::RuntimeState::of(runtime).device;
  if (const detail::Gpu* gpu = gpu_of(&device))
    return gpu_pass_tokens(config, static_cast<double>(gpu->free_memory),
                           {true, settings.lora.has_value(), settings.recomputes});
  if (!settings.lora || device.memory != nullptr) return device.pass_tokens;
  // Activations would otherwise take more memory than all that LoRA saves. Fewer tokens do not pay for reading weights.
  const double affordable = 180e6 / (sizeof(float) * summarize(config).activations);
  return std::clamp<Index>(static_cast<Index>(affordable), 128, device.pass_tokens);
}

std::vector<Index> even_cuts(std::span<const Index> tokens, Index most, int workers) {
  const Index total = std::accumulate(tokens.begin(), tokens.end(), Index{0});
  const Index count = (total + most * workers - 1) / (most * workers) * workers;
  std::vector<Index> cuts;
  for (Index i = 0, before = 0, last = -1; i < std::ssize(tokens); before += tokens[i++]) {
    const Index part = (2 * before + tokens[i]) * count / (2 * total);
    if (std::exchange(last, part) != part) cuts.push_back(i);
  }
  cuts.push_back(std::ssize(tokens));
  return cuts;
}

std::uint64_t dropout_seed(const LearnerSettings& settings, std::int64_t step, std::uint64_t id) {
  return detail::random_bits(detail::random_bits(~settings.seed, step), id);
}

void zero_output_maps(nn::Parameters<float>& parameters) {
  for (const auto& [name, values] : parameters) {
    if (name.ends_with(".out.weight") || name.ends_with(".down.weight"))
      parameters.initialize(name, nn::init::constant(0));
  }
}

}  // namespace heed
