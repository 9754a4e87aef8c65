// M2M100 (Fan et al. 2021) and NLLB: Pegasus with fairseq's positions, and no bias on the logits.
#include <nlohmann/json.hpp>

#include "store/arch/architecture.hpp"

namespace heed {
namespace {

ModelConfig m2m_config(const JsonObject& given) {
  const JsonObject json = with_defaults(given, {{"vocab_size", 128112},
                                                {"scale_embedding", true},
                                                {"activation_function", "relu"},
                                                {"decoder_start_token_id", 2}});
  require_setting(json, "pad_token_id", 1);
  ModelConfig config = pegasus().read_config(json);
  config.positions = Positions::fairseq;
  config.max_positions = json.get("max_position_embeddings", 1024);
  return config;
}

ExportedModel write_m2m(const StoredModel& model) {
  ExportedModel out =
      export_like_marian(model, foreign_tensors(model, pegasus().weight_names(model.config), "model."),
                         {{"model_type", "m2m_100"}, {"architectures", {"M2M100ForConditionalGeneration"}}});
  out.tensors.erase("final_logits_bias");
  return out;
}

}  // namespace

Architecture m2m_100() {
  return {.model_type = "m2m_100",
          .classes = {"M2M100ForConditionalGeneration", "M2M100Model"},
          .tokenizer_files = {{"tokenizer.json", "sentencepiece.bpe.model"}, {"vocab.json", ""}},
          .unused_tensors = {"embed_positions."},
          .read_config = m2m_config,
          .weight_names = pegasus().weight_names,
          .write = write_m2m};
}

}  // namespace heed
