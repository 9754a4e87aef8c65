// BERT (Devlin et al. 2019): a post-norm encoder with learned positions. RoBERTa and XLM-R count those from the padding
// token's id on, and have other names for their heads.
#include <nlohmann/json.hpp>
#include <numeric>

#include "store/arch/architecture.hpp"
#include "tokenize/tokenizer.hpp"

namespace heed {
namespace {

int unread_positions_of(const JsonObject& json) {
  return json.get<std::string>("model_type") == "bert" ? 0 : std::clamp(json.get("pad_token_id", 1), 0, 1 << 20) + 1;
}

ModelConfig bert_config(const JsonObject& json) {
  require_setting<std::string>(json, "position_embedding_type", "absolute");
  require_setting(json, "is_decoder", false);
  ModelConfig config = encoder_config(json);
  config.layers = json.get("num_hidden_layers", 12);
  config.width = json.get("hidden_size", 768);
  config.feed_forward = json.get("intermediate_size", 3072);
  config.heads = json.get("num_attention_heads", 12);
  config.token_types = json.get("type_vocab_size", 2);
  config.norm_epsilon = json.get("layer_norm_eps", 1e-12F);
  config.activation = activation_named(json.get<std::string>("hidden_act", "gelu"));
  config.max_positions = std::max(config.max_positions, 0) - unread_positions_of(json);
  return config;
}

WeightNames bert_names(const ModelConfig& config) {
  const std::string layer = "encoder.layer.#.", self = layer + "attention.self.";
  return {
      {"embedding", {"embeddings.word_embeddings"}},
      {"token_types", {"embeddings.token_type_embeddings"}},
      {"encoder.positions", {"embeddings.position_embeddings"}},
      {"encoder.embedding_norm", {"embeddings.LayerNorm"}},
      {"encoder.#.self_attention.qkv", {self + "query", self + "key", self + "value"}},
      {"encoder.#.self_attention.out", {layer + "attention.output.dense"}},
      {"encoder.#.self_attention_norm", {layer + "attention.output.LayerNorm"}},
      {"encoder.#.feed_forward.up", {layer + "intermediate.dense"}},
      {"encoder.#.feed_forward.down", {layer + "output.dense"}},
      {"encoder.#.feed_forward_norm", {layer + "output.LayerNorm"}},
      {"head.dense", {config.head == EncoderHead::masked_tokens ? "cls.predictions.transform.dense" : "pooler.dense"}},
      {"head.norm", {"cls.predictions.transform.LayerNorm"}},
      {"output", {"cls.predictions"}},
      {"classifier", {classifier_name(config)}}};
}

WeightNames roberta_names(const ModelConfig& config) {
  WeightNames names = bert_names(config);
  names["head.dense"] = {config.head == EncoderHead::masked_tokens ? "lm_head.dense" : "classifier.dense"};
  names["head.norm"] = {"lm_head.layer_norm"};
  names["output"] = {"lm_head"};
  if (config.head == EncoderHead::text_class) names["classifier"] = {"classifier.out_proj"};
  return names;
}

void adapt_bert(RawTensors& tensors, const JsonObject& json) {
  drop_first_rows(tensors, "embeddings.position_embeddings.weight", unread_positions_of(json));
  replace_ending(tensors, ".gamma", ".weight");
  replace_ending(tensors, ".beta", ".bias");
  replace_ending(tensors, ".decoder.weight", ".weight");
  replace_ending(tensors, ".decoder.bias", ".bias");
}

ExportedModel write_bert(const StoredModel& model) {
  const ModelConfig& config = model.config;
  const Architecture& architecture = architecture_for(model);
  const Token padding = model.target_tokenizer->named().pad.value_or(1);
  const int unread = architecture.model_type == "bert" ? 0 : padding + 1;
  Tokens rows(unread + config.max_positions);
  std::iota(rows.begin(), rows.end(), -unread);
  StoredModel shifted = model;
  shifted.weights["encoder.positions.weight"] = pick_rows(model.weights.at("encoder.positions.weight"), rows, 0);
  const std::string& bare = architecture.classes.front();
  return export_encoder(shifted, architecture.weight_names(config), bare.substr(0, bare.rfind("Model")),
                        {{"num_hidden_layers", config.layers},
                         {"hidden_size", config.width},
                         {"intermediate_size", config.feed_forward},
                         {"num_attention_heads", config.heads},
                         {"type_vocab_size", config.token_types},
                         {"layer_norm_eps", as_decimal(config.norm_epsilon)},
                         {"hidden_act", activation_name(config.activation)},
                         {"max_position_embeddings", rows.size()},
                         {"pad_token_id", padding}});
}

Architecture like_roberta(const std::string& type, const std::string& stem) {
  Architecture architecture = bert();
  architecture.model_type = type;
  architecture.classes = encoder_classes(stem);
  architecture.wrapper = "roberta.";
  architecture.weight_names = roberta_names;
  return architecture;
}

}  // namespace

std::string classifier_name(const ModelConfig& config) {
  return config.class_scores == ClassScores::span ? "qa_outputs" : "classifier";
}

std::vector<std::string> encoder_classes(const std::string& stem) {
  std::vector<std::string> classes;
  for (const char* kind : {"Model", "ForMaskedLM", "ForPreTraining", "ForSequenceClassification",
                           "ForTokenClassification", "ForQuestionAnswering"})
    classes.push_back(stem + kind);
  return classes;
}

ModelConfig encoder_config(const JsonObject& json) {
  const auto classes = json.get<std::vector<std::string>>("architectures", {});
  const auto is = [&](std::string_view kind) { return !classes.empty() && classes.front().ends_with(kind); };
  ModelConfig config;
  config.family = Family::encoder;
  config.vocabulary = json.get("vocab_size", 30522);
  config.positions = Positions::learned;
  config.max_positions = json.get("max_position_embeddings", 512);
  config.norm = NormPlacement::post;
  config.embedding_norm = config.output_bias = true;
  config.scale_embeddings = false;
  config.tie_output = json.get("tie_word_embeddings", true);
  if (is("MaskedLM") || is("PreTraining")) config.head = EncoderHead::masked_tokens;
  if (is("QuestionAnswering")) {
    config.head = EncoderHead::token_classes;
    config.classes = 2;
    config.class_scores = ClassScores::span;
  }
  if (is("Classification")) {
    config.head = is("TokenClassification") ? EncoderHead::token_classes : EncoderHead::text_class;
    config.classes = json.has("id2label") ? static_cast<int>(json.get<JsonObject>("id2label").keys().size())
                                          : json.get("num_labels", 2);
    const auto problem = is("TokenClassification") ? "" : json.get<std::string>("problem_type", "");
    if (problem == "multi_label_classification" || config.classes == 1) config.class_scores = ClassScores::sigmoid;
    if (problem == "regression") config.class_scores = ClassScores::raw;
  }
  return config;
}

Architecture bert() {
  return {.model_type = "bert",
          .classes = encoder_classes("Bert"),
          .wrapper = "bert.",
          .tokenizer_files = pipeline_files(),
          .unused_tensors = {"position_ids", "token_type_ids", "pooler.", "cls.", "lm_head."},
          .read_config = bert_config,
          .weight_names = bert_names,
          .adapt = adapt_bert,
          .write = write_bert};
}

Architecture roberta() { return like_roberta("roberta", "Roberta"); }
Architecture xlm_roberta() { return like_roberta("xlm-roberta", "XLMRoberta"); }

}  // namespace heed
