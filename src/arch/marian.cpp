// MarianMT: the paper's post-norm encoder-decoder.
#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include <heed/error.hpp>

#include "arch/architecture.hpp"
#include "arch/marian_vocabulary.hpp"
#include "text/tokenize/tokenizer.hpp"

namespace heed {
namespace {

int same_in_both_stacks(const JsonObject& json, const std::string& key, int fallback) {
  const int encoder = json.get("encoder_" + key, fallback);
  const int decoder = json.get("decoder_" + key, fallback);
  if (encoder != decoder) {
    throw Error(fmt::format("'encoder_{0}' is {1} and 'decoder_{0}' is {2}, but heed needs them to be equal", key,
                            encoder, decoder));
  }
  return encoder;
}

ModelConfig marian_config(const JsonObject& json) {
  ModelConfig config;
  config.source_vocabulary = config.vocabulary = json.get("vocab_size", 58101);
  config.share_embeddings = json.get("share_encoder_decoder_embeddings", true);
  if (!config.share_embeddings) config.vocabulary = json.get("decoder_vocab_size", config.source_vocabulary);
  config.encoder_layers = json.get("encoder_layers", 12);
  config.layers = json.get("decoder_layers", 12);
  config.width = json.get("d_model", 1024);
  config.feed_forward = same_in_both_stacks(json, "ffn_dim", 4096);
  config.heads = same_in_both_stacks(json, "attention_heads", 16);
  config.scale_embeddings = json.get("scale_embedding", false);
  config.norm = NormPlacement::post;
  config.activation = activation_named(json.get<std::string>("activation_function", "gelu"));
  config.start_token = json.get("decoder_start_token_id", json.get("pad_token_id", 58100));
  return config;
}

WeightNames marian_names(const ModelConfig&) {
  WeightNames names;
  for (const std::string stack : {"encoder", "decoder"}) {
    const std::string ours = stack + ".#.", theirs = stack + ".layers.#.";
    const std::string self = theirs + "self_attn", cross = theirs + "encoder_attn";
    names.insert({{ours + "self_attention_norm", {self + "_layer_norm"}},
                  {ours + "self_attention.qkv", {self + ".q_proj", self + ".k_proj", self + ".v_proj"}},
                  {ours + "self_attention.out", {self + ".out_proj"}},
                  {ours + "cross_attention_norm", {cross + "_layer_norm"}},
                  {ours + "cross_attention.q", {cross + ".q_proj"}},
                  {ours + "cross_attention.kv", {cross + ".k_proj", cross + ".v_proj"}},
                  {ours + "cross_attention.out", {cross + ".out_proj"}},
                  {ours + "feed_forward_norm", {theirs + "final_layer_norm"}},
                  {ours + "feed_forward.up", {theirs + "fc1"}},
                  {ours + "feed_forward.down", {theirs + "fc2"}}});
  }
  return names;
}

bool has_marian_layers(const ModelConfig& config) {
  return config.family == Family::encoder_decoder && config.positions == Positions::sinusoidal &&
         config.norm_kind == nn::NormKind::layer && !config.gated && config.linear_bias && config.scale_scores &&
         !config.scale_output && config.norm_epsilon == 1e-5F && config.kv_heads == 0 && config.window == 0;
}

void check_expressible(const StoredModel& model) {
  const ModelConfig& config = model.config;
  std::string reasons;
  if (config.norm != NormPlacement::post) reasons += "\n  it is pre-norm; train with --norm post";
  for (const auto& tokenizer : {model.source_tokenizer, model.target_tokenizer}) {
    if (!tokenizer->sentencepiece_model().empty()) continue;
    reasons += fmt::format("\n  its '{}' tokenizer is not SentencePiece; train with --tokenizer bpe or unigram",
                           tokenizer_name(tokenizer->kind()));
    break;
  }
  if (config.heads * config.head_size() != config.width) {
    reasons += fmt::format("\n  {} heads of size {} do not make up its width of {}; train without --head-dim",
                           config.heads, config.head_size(), config.width);
  }
  if (reasons.empty()) return;
  throw Error(fmt::format("{}: MarianMT's format cannot express this model:{}", model.folder.string(), reasons));
}

ExportedModel write_marian(const StoredModel& model) {
  check_expressible(model);
  const ModelConfig& config = model.config;
  const TokenizerBase& target = *model.target_tokenizer;
  const MarianVocabulary vocabulary(model);
  MarianTables tables = marian_tables(model, vocabulary);
  tables.tensors.merge(foreign_tensors(model, marian_names(config), "model."));
  // MarianMT has a table of positions, where heed computes them.
  const int positions = std::max({512, model.generation.max_source_length, model.generation.max_length + 1});

  const Token end = vocabulary.id_of(target.special().end), padding = vocabulary.padding();
  nlohmann::json generation{
      {"pad_token_id", padding},
      {"decoder_start_token_id", config.start_token ? vocabulary.id_of(*config.start_token) : padding},
      {"eos_token_id", end},
      {"forced_eos_token_id", end}};
  nlohmann::json settings{{"model_type", "marian"},
                          {"architectures", {"MarianMTModel"}},
                          {"is_encoder_decoder", true},
                          {"vocab_size", padding + 1},
                          {"decoder_vocab_size", padding + 1},
                          {"d_model", config.width},
                          {"encoder_layers", config.encoder_layers},
                          {"decoder_layers", config.layers},
                          {"activation_function", activation_name(config.activation)},
                          {"scale_embedding", config.scale_embeddings},
                          {"share_encoder_decoder_embeddings", config.share_embeddings},
                          {"tie_word_embeddings", tables.tied},
                          {"max_position_embeddings", positions}};
  settings["encoder_ffn_dim"] = settings["decoder_ffn_dim"] = config.feed_forward;
  settings["encoder_attention_heads"] = settings["decoder_attention_heads"] = config.heads;
  if (!model.generation.prefix.empty()) settings["prefix"] = model.generation.prefix;
  settings.update(generation);

  std::vector<Tokens> banned{{padding}};
  for (const Token token : model.generation.suppressed) {
    if (vocabulary.id_of(token) != padding) banned.push_back({vocabulary.id_of(token)});
  }
  generation["bad_words_ids"] = banned;
  generation.update(
      generation_settings(model.generation, positions, [&](Token token) { return vocabulary.id_of(token); }));

  nlohmann::json ids;
  for (Token id = 0; id <= padding; ++id) ids[vocabulary.pieces[id]] = id;
  const nlohmann::json tokenizer{{"tokenizer_class", "MarianTokenizer"},
                                 {"eos_token", target.spelling(target.special().end)},
                                 {"unk_token", target.spelling(target.special().unknown)},
                                 {"pad_token", vocabulary.pieces.back()},
                                 {"separate_vocabs", false},
                                 {"clean_up_tokenization_spaces", false},
                                 {"model_max_length", positions}};
  return {std::move(tables.tensors),
          {{"config.json", pretty_json(settings)},
           {"generation_config.json", pretty_json(generation)},
           {"source.spm", model.source_tokenizer->sentencepiece_model()},
           {"target.spm", target.sentencepiece_model()},
           {"vocab.json", pretty_json(ids)},
           {"tokenizer_config.json", pretty_json(tokenizer)}}};
}

}  // namespace

Architecture marian() {
  return {.model_type = "marian",
          .classes = {"MarianMTModel", "MarianModel"},
          .tokenizer_files = {{"source.spm"}, {"target.spm"}, {"vocab.json"}, {"target_vocab.json", ""}},
          .unused_tensors = {"embed_positions.weight"},
          .read_config = marian_config,
          .weight_names = marian_names,
          .has_layers = has_marian_layers,
          .write = write_marian};
}

}  // namespace heed
