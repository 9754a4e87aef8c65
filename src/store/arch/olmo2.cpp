// OLMo 2 (Team OLMo 2024): Llama with each norm after its layer, and norms over all heads' queries and keys.
#include <nlohmann/json.hpp>

#include "store/arch/like_llama.hpp"

namespace heed {
namespace {

ModelConfig olmo2_config(const JsonObject& json) {
  ModelConfig config = like_llama_config(with_defaults(json, {{"rms_norm_eps", 1e-5}}));
  config.norm = NormPlacement::output;
  config.qk_norm = config.qk_norm_across_heads = true;
  return config;
}

ExportedModel write_olmo2(const StoredModel& model) {
  return export_like_llama(model, olmo2(), foreign_tensors(model, like_llama_names(model.config)),
                           nlohmann::json::object());
}

}  // namespace

Architecture olmo2() { return like_llama("olmo2", "Olmo2", olmo2_config, write_olmo2); }

}  // namespace heed
